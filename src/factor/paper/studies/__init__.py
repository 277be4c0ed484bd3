"""This package holds one study for each of the paper's experiments. `running` lists them."""
