"""This package holds the back ends, which get replies from served, local or simulated models."""
