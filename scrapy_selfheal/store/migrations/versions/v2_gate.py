"""This revision has the first gate's repairs judged again, and takes out the secrets that the first release stored."""

import json

from alembic import op
from sqlalchemy import column, select, table

from scrapy_selfheal.store.migrations.scrubbing import scrub

revision = "2"
down_revision = "1"


def upgrade() -> None:
    db, repairs = op.get_bind(), table("selfheal_repairs", column("id"), column("data"))
    for id, data in db.execute(select(repairs.c.id, repairs.c.data)).all():
        db.execute(repairs.update().where(repairs.c.id == id).values(data=json.dumps(json.loads(data) | {"gate": 1})))
    scrub(db)
