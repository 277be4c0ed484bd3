"""This package reads problems, and problems with replies, from files that other tools wrote."""
