"""The dashboard is a read-only view of the store."""
