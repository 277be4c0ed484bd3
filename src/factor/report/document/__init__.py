"""Builds what `factor report` writes: tables, plots, and the HTML page that holds them."""
