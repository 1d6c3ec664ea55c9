"""This module declares the database's tables."""

from __future__ import annotations

import json
from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Dialect,
    Float,
    Integer,
    LargeBinary,
    MetaData,
    String,
    Table,
    Text,
    TypeDecorator,
)

SCHEMA_VERSION = 2


class Json(TypeDecorator[Any]):
    """This type stores JSON as text, since PostgreSQL's own refuse some things that items hold, such as NaN."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: Any, dialect: Dialect) -> str:
        return json.dumps(value)

    def process_result_value(self, value: str | None, dialect: Dialect) -> Any:
        return None if value is None else json.loads(value)


_SERIAL = BigInteger().with_variant(Integer, "sqlite")

metadata = MetaData()

schema = Table("selfheal_schema", metadata, Column("version_num", String(32), primary_key=True))  # Alembic's

leases = Table(
    "selfheal_leases",
    metadata,
    Column("spider", String, primary_key=True),
    Column("callback", String, primary_key=True),
    Column("site", String, primary_key=True),
    Column("holder", String, nullable=False),
    Column("expires", Float, nullable=False),
)

watches = Table(
    "selfheal_watches",
    metadata,
    Column("spider", String, primary_key=True),
    Column("callback", String, primary_key=True),
    Column("site", String, primary_key=True),
    Column("saved", Float, nullable=False),
    Column("data", Json, nullable=False),
)

known_pages = Table(
    "selfheal_known_pages",
    metadata,
    Column("id", _SERIAL, primary_key=True),
    Column("spider", String, nullable=False, index=True),
    Column("callback", String, nullable=False),
    Column("site", String, nullable=False),
    Column("pinned", Boolean, nullable=False),
    Column("seen", Float, nullable=False),
    Column("data", Json, nullable=False),
    Column("request_body", LargeBinary, nullable=False),
    Column("markup", LargeBinary, nullable=False),
)

repairs = Table(
    "selfheal_repairs",
    metadata,
    Column("id", String, primary_key=True),
    Column("spider", String, nullable=False, index=True),
    Column("callback", String, nullable=False),
    Column("site", String, nullable=False),
    Column("status", String, nullable=False),
    Column("approved", Float, nullable=False),
    Column("incident", String, nullable=False, index=True),
    Column("summary", Json, nullable=False),  # field, source line and recipe, for listings
    Column("data", Json, nullable=False),
)

incidents = Table(
    "selfheal_incidents",
    metadata,
    Column("id", String, primary_key=True),
    Column("spider", String, nullable=False, index=True),
    Column("callback", String, nullable=False),
    Column("site", String, nullable=False),
    Column("status", String, nullable=False, index=True),
    Column("time", Float, nullable=False, index=True),
    Column("fields", Json, nullable=False),  # name, source line and diagnosis of each, for listings
    Column("report", Json, nullable=False),
)

cases = Table(
    "selfheal_cases",
    metadata,
    Column("id", String, primary_key=True),  # the incident's
    Column("spider", String, nullable=False),
    Column("time", Float, nullable=False),
    Column("data", LargeBinary, nullable=False),
)

proposals = Table(
    "selfheal_proposals",
    metadata,
    Column("id", String, primary_key=True),
    Column("incident", String, nullable=False),
    Column("tool", String, nullable=False),
    Column("argument", Json, nullable=False),
    Column("answer", Json),
)

kept_pages = Table(
    "selfheal_kept_pages",
    metadata,
    Column("id", _SERIAL, primary_key=True),
    Column("spider", String, nullable=False, index=True),
    Column("incident", String, nullable=False, index=True),
    Column("time", Float, nullable=False),
    Column("size", Integer, nullable=False),  # in bytes, its markup aside
    Column("data", Json, nullable=False),
    Column("request_body", LargeBinary, nullable=False),
    Column("markup", LargeBinary),
)

runs = Table(
    "selfheal_runs",
    metadata,
    Column("id", _SERIAL, primary_key=True),
    Column("spider", String, nullable=False, index=True),
    Column("time", Float, nullable=False),
    Column("reason", String, nullable=False),
    Column("scope", String, nullable=False),
    Column("is_normal", Boolean, nullable=False),
    Column("shortfall", String, nullable=False),
    Column("summary", Json, nullable=False),
    Column("sample", Json, nullable=False),
)
