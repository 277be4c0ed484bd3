"""Reads the options of a run, from flags, Python or a config file. It runs nothing."""
