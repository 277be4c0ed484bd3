"""Parses the text of a reply into claims: its formulas, and how they are linked.

Nothing here gives a verdict.
"""
