"""This package trains a model on shallow problems.

The modules `recipe`, `splits` and `folder` import no heavy library.
"""
