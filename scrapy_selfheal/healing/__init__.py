"""One incident, from its evidence to its outcome."""
