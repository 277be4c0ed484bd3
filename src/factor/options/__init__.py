"""Parses and validates the options of a run, from flags, Python or a config file."""
