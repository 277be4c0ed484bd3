"""Expressions, notations, problem generators and task families. No I/O."""
