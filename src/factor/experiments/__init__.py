"""Experiments that choose their own calls. Each is whole in its own package."""
