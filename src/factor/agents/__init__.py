"""How an agent turns a problem into calls, and their replies into an answer."""
