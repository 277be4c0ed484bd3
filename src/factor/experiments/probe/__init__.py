"""Tests whether answers depend on the working, by having the model continue altered proofs."""
