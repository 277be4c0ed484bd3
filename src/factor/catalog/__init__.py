"""Loads tasks, agents, templates and plugins."""
