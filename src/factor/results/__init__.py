"""Verdicts, statistics and result rows. No I/O."""
