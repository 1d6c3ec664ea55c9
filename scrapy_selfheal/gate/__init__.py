"""Decides whether a recipe is proved."""
