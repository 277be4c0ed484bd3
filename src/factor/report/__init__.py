"""Presents results to people: in a terminal, as tables and plots, or as an HTML page."""
