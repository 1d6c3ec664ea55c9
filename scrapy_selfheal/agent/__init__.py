"""A model as a proposer. It is imported only when it gets a turn."""
