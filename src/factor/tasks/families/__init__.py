"""This package has one module for each family of tasks, and the helpers that families share."""
