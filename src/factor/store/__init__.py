"""This package implements the SQLite store, which holds every model call and every run."""
