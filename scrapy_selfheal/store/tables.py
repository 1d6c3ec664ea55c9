"""The database's tables."""

from __future__ import annotations

from sqlalchemy import JSON, Boolean, Column, Float, Integer, LargeBinary, MetaData, String, Table

SCHEMA_VERSION = 1

metadata = MetaData()

schema = Table("selfheal_schema", metadata, Column("version", Integer, primary_key=True))

watches = Table(
    "selfheal_watches",
    metadata,
    Column("spider", String, primary_key=True),
    Column("callback", String, primary_key=True),
    Column("site", String, primary_key=True),
    Column("saved", Float, nullable=False),
    Column("data", JSON, nullable=False),
)

known_pages = Table(
    "selfheal_known_pages",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("spider", String, nullable=False, index=True),
    Column("callback", String, nullable=False),
    Column("site", String, nullable=False),
    Column("pinned", Boolean, nullable=False),
    Column("seen", Float, nullable=False),
    Column("data", JSON, nullable=False),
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
    Column("summary", JSON, nullable=False),  # field, source line and recipe, for listings
    Column("data", JSON, nullable=False),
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
    Column("fields", JSON, nullable=False),  # name, source line and diagnosis of each, for listings
    Column("report", JSON, nullable=False),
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
    Column("argument", JSON, nullable=False),
    Column("answer", String),
)

kept_pages = Table(
    "selfheal_kept_pages",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("spider", String, nullable=False, index=True),
    Column("incident", String, nullable=False, index=True),
    Column("time", Float, nullable=False),
    Column("size", Integer, nullable=False),
    Column("data", JSON, nullable=False),
    Column("request_body", LargeBinary, nullable=False),
    Column("markup", LargeBinary),
)

runs = Table(
    "selfheal_runs",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("spider", String, nullable=False, index=True),
    Column("time", Float, nullable=False),
    Column("reason", String, nullable=False),
    Column("scope", String, nullable=False),
    Column("is_normal", Boolean, nullable=False),
    Column("shortfall", String, nullable=False),
    Column("summary", JSON, nullable=False),
    Column("sample", JSON, nullable=False),
)
