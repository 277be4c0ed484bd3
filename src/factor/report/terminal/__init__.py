"""Formats results for a terminal of 80 columns."""
