"""The Python API. The commands are thin layers over it."""
