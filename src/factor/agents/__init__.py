"""Agents turn a problem into model calls, and turn the replies into an answer."""
