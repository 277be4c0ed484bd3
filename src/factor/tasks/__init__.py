"""This package defines expressions, notations, task families and generators. It does no I/O."""
