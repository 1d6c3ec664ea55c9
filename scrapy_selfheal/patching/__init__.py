"""This package turns repairs into edits of the user's source."""
