"""Alembic runs this script to migrate the connection that it is given."""

from alembic import context

context.configure(context.config.attributes["connection"], version_table="selfheal_schema")
context.run_migrations()
