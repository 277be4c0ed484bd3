"""Results as people read them: in a terminal, as tables and plots, or as a page."""
