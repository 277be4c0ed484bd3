"""Metrics, statistics and rows of results. No I/O."""
