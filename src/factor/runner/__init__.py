"""This package sets up a run and executes it.

It is not named `run`, since that would hide the function `factor.run`.
"""
