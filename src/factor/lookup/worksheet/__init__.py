"""Reads the lines that a model writes, finds their numbers, and computes the answer."""
