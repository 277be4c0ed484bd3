"""Reads a reply, judges its steps, and blames a call. Nothing here does I/O.

Begin at `pipeline`. It parts off the `thinking`, finds claims and the answer by `reading`, and
gives them verdicts by `grounding`. docs/reference/checking.md describes the method.
"""
