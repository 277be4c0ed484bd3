"""This package computes metrics, statistics and rows of results. It does no I/O."""
