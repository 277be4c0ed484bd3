"""Does the answer depend on the working? Tamper with stored proofs, and let the model go on."""
