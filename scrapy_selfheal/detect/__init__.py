"""This package tells which pages are suspect, and why."""
