"""This package runs the user's spider outside a crawl, for `check`, `heal` and `replay`."""
