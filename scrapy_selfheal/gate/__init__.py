"""The gate decides whether a recipe is proved. It is plain code, and the same for every proposer."""
