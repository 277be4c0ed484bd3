"""Reads other people's files: problems, and problems with replies."""
