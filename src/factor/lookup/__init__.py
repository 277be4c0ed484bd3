"""Answers from documents: the model names quantities, and we look them up and compute.

The stages are `documents`, `evidence`, `worksheet` and `status`. None of them asks a model.
"""
