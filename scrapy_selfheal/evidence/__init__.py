"""This package holds known values, and finds where they are on a page."""
