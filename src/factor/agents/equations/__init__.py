"""Implements the `equations` strategy: the model writes equations, and code solves them."""
