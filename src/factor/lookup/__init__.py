"""This package answers questions from documents. The model names quantities and relates them, and
this code looks up their values and does the arithmetic.

The stages are `documents`, `evidence`, `worksheet` and `status`. None of them calls a model.
"""
