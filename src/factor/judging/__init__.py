"""Judges whole attempts, by asking the checker of their kind of problem about each call."""
