"""Parses a reply, judges its steps, and finds the call to blame. Nothing here does I/O.

Begin at `pipeline`. It separates the model's thinking with `thinking`, finds claims with `reading`
and the answer with `answers`, and gives verdicts with `grounding`. docs/reference/checking.md
describes the method.
"""
