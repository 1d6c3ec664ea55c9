"""The dashboard shows how each spider stands, and takes a person's decisions."""
