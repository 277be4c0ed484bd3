"""The paper's experiments, written on the API. `running` lists them."""
