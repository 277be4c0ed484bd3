"""This package tells problems in English, making each subexpression a named quantity."""
