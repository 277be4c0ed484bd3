"""Trees, notations, generators, proofs and the checker. No I/O."""
