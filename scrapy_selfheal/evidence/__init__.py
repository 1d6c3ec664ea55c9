"""Known values, and where they are on a page."""
