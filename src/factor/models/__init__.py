"""Back ends: where replies come from."""
