"""This module holds the results published in *On Compositional Generalization in Language Models*.

Scores are keyed by depth. A triple is (accuracy, exact match, matching steps).
"""

Scores = dict[int, tuple[float, ...]]

# Keys are the kind of model, and whether it was pretrained.
TABLE_1: dict[tuple[str, bool], Scores] = {
    ("encoder", True): {2: (1,), 3: (0.705,), 4: (0.673,)},
    ("encoder", False): {2: (1,), 3: (0.592,), 4: (0.651,)},
}
TABLE_2: dict[tuple[str, bool], Scores] = {
    ("seq2seq", True): {2: (1, 1, 1), 3: (0.745, 0.008, 0.285), 4: (0.686, 0, 0.164)},
    ("causal", True): {2: (0.996, 0.976, 0.99), 3: (0.648, 0, 0.216), 4: (0.623, 0, 0.15)},
    ("seq2seq", False): {2: (0.949, 0.894, 0.926), 3: (0.539, 0.003, 0.138), 4: (0.518, 0, 0.0866)},
    ("causal", False): {2: (0.999, 0.941, 0.982), 3: (0.608, 0.002, 0.178), 4: (0.606, 0, 0.127)},
}
# Of 1,000 proofs: correct; first error of lower, the same or higher depth; ill-formed.
TABLE_3 = {2: (1000, 0, 0, 0, 0), 3: (7, 562, 92, 0, 339), 4: (0, 550, 0, 0, 450)}
TABLE_4: dict[tuple[str, bool], Scores] = {
    ("seq2seq", True): {2: (1, 1, 1), 3: (0.769, 0.016, 0.3442), 4: (0.741, 0, 0.2039)},
    ("seq2seq", False): {
        2: (0.977, 0.939, 0.9539),
        3: (0.598, 0.002, 0.1654),
        4: (0.548, 0, 0.1007),
    },
}
TABLE_7: dict[tuple[str, bool], Scores] = {
    ("seq2seq", True): {2: (1, 1, 1), 3: (0.7928, 0.01934, 0.4131), 4: (0.7607, 0, 0.2614)},
    ("seq2seq", False): {
        2: (0.9788, 0.9495, 0.9701),
        3: (0.5801, 0, 0.1917),
        4: (0.5276, 0, 0.1174),
    },
}
TABLE_8: dict[tuple[str, bool], Scores] = {
    ("seq2seq", True): {
        3: (0.978, 0.978, 0.993),
        4: (0.786, 0.289, 0.608),
        5: (0.578, 0.015, 0.232),
        6: (0.459, 0, 0.106),
    },
    ("causal", True): {
        3: (0.998, 0.984, 0.993),
        4: (0.85, 0.174, 0.486),
        5: (0.721, 0.002, 0.192),
        6: (0.679, 0, 0.12),
    },
    ("seq2seq", False): {
        3: (0.957, 0.902, 0.9363),
        4: (0.621, 0.007, 0.196),
        5: (0.444, 0, 0.092),
        6: (0.286, 0, 0.042),
    },
    ("causal", False): {
        3: (0.996, 0.77, 0.968),
        4: (0.763, 0.014, 0.263),
        5: (0.702, 0, 0.1524),
        6: (0.688, 0, 0.114),
    },
}
TABLE_9: dict[tuple[str, bool], Scores] = {
    ("seq2seq", True): {
        3: (0.979, 0.979, 0.993),
        4: (0.773, 0.271, 0.589),
        5: (0.575, 0.011, 0.222),
        6: (0.459, 0, 0.11),
    },
    ("seq2seq", False): {
        3: (0.929, 0.863, 0.914),
        4: (0.618, 0.008, 0.197),
        5: (0.421, 0, 0.089),
        6: (0.272, 0, 0.041),
    },
}
TABLE_10: dict[tuple[str, bool], Scores] = {
    ("seq2seq", False): {2: (0.979, 0.95, 0.9704), 3: (0.531, 0, 0.1292), 4: (0.512, 0, 0.0834)},
}
TABLE_11: dict[tuple[str, bool], Scores] = {
    ("seq2seq", False): {
        3: (0.926, 0.815, 0.8652),
        4: (0.577, 0.012, 0.1866),
        5: (0.372, 0, 0.07925),
        6: (0.186, 0, 0.0394),
    },
}
TABLE_12: dict[str, Scores] = {
    "left": {
        3: (1, 1, 1),
        4: (0.8775, 0.2779, 0.6013),
        5: (0.6906, 0.01121, 0.2237),
        6: (0.6609, 0, 0.1344),
    },
    "right": {
        3: (1, 1, 1),
        4: (0.9495, 0.4183, 0.7163),
        5: (0.8366, 0.02151, 0.2783),
        6: (0.7637, 0, 0.1502),
    },
    "balanced": {
        3: (0.9694, 0.7249, 0.9531),
        4: (0.4646, 0.007, 0.1989),
        5: (0.3371, 0, 0.0543),
        6: (0.2169, 0, 0.02073),
    },
}
TABLE_14: dict[str, Scores] = {
    "gpt-3.5-turbo": {
        3: (0.64, 0.02, 0.2767),
        4: (0.54, 0, 0.6013),
        5: (0.42, 0.01, 0.1092),
        6: (0.24, 0, 0.0559),
    },
    "text-davinci-003": {
        3: (0.66, 0, 0.3377),
        4: (0.68, 0, 0.2115),
        5: (0.46, 0, 0.1164),
        6: (0.44, 0, 0.0876),
    },
}
TABLE_15 = {
    "width": (64, 128, 512, 1024),
    "layers": (4, 8, 12, 16, 20, 24),
    "heads": (8, 16, 32),
    "feed_forward": (256, 512, 1024, 2048, 4096),
}
TABLE_16 = {
    "width": (64, 128, 768, 1024),
    "layers": (4, 12, 16),
    "heads": (8, 12, 16),
    "feed_forward": (256, 1024, 3072),
}
# Correlations with width, layers, heads and feed-forward width.
TABLE_17: Scores = {
    2: (0.3, 0.314, 0.101, 0.057),
    3: (0.729, -0.095, 0.183, 0.269),
    4: (0.456, 0.031, 0.079, 0.071),
}
TABLE_18: Scores = {2: (0.729, -0.095, 0.183, 0.269), 3: (0.456, 0.031, 0.079, 0.071)}

# From section 5.2, which quotes Figures 3 and 4.
WRONG_FROM_THE_FIRST_STEP = {True: {3: 0.958}, False: {3: 0.998}}  # by whether pretrained
VALID_AT_END = {3: 4.049, 4: 3.753}

TABLE_14_CAVEAT = (
    "The paper's 0.6013 for gpt-3.5-turbo at depth 4 repeats a cell of its Table 12, and is "
    "probably a slip."
)
TABLE_18_CAVEAT = (
    "The paper's Table 18 repeats the depth-3 and depth-4 rows of its Table 17, so one of them is "
    "probably a slip."
)
