"""The paper's experiments, written on the API: training models, and the studies of them."""
