"""Turns options into a plan, and carries the plan out."""
