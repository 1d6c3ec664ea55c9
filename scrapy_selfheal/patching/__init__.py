"""Turns repairs into edits of the user's source. Needs libcst."""
