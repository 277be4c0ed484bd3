"""Implements the public Python API. The commands are thin layers over it."""
