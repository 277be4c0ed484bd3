"""This package chooses the parts of the documents that a model is shown for a question."""
