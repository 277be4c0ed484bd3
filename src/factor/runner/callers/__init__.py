"""The ways to get a model's reply: live, from a stored run, or supposed for a dry run."""
