"""Factored cognition in English: the model reads each sentence as an equation, and we compute."""
