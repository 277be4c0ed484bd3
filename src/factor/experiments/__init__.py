"""Holds the experiments that choose their own model calls, each in a package of its own."""
