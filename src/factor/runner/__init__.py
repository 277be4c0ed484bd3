"""Sets a run up, and carries it out. It is not `run`, which would hide `factor.run`."""
