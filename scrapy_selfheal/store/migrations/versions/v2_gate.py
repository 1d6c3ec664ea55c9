"""Each repair now says which version of the gate approved it, so that those of the first are judged again."""

import json

from alembic import op
from sqlalchemy import column, select, table

revision = "2"
down_revision = "1"


def upgrade() -> None:
    db, repairs = op.get_bind(), table("selfheal_repairs", column("id"), column("data"))
    for id, data in db.execute(select(repairs.c.id, repairs.c.data)).all():
        db.execute(repairs.update().where(repairs.c.id == id).values(data=json.dumps(json.loads(data) | {"gate": 1})))
