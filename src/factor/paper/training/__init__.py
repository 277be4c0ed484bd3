"""Teaches a model shallow problems. `recipe`, `splits` and `folder` import no heavy library."""
