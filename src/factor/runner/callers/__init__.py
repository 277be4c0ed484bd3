"""This package gets a model's replies: live, from a stored run, or assumed for a dry run."""
