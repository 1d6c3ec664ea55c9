"""Which pages are suspect, and why."""
