"""This package keeps what crawls have learnt, in SQLite or PostgreSQL."""
