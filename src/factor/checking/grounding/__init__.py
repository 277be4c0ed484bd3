"""Lays claims against the state of their problem, and gives each its verdict."""
