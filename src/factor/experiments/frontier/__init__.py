"""Searches for the frontier: the greatest depth at which each agent still meets a target score."""
