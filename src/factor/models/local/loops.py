"""Detects a reply that is stuck repeating itself, which under greedy decoding runs to its cap."""

from collections.abc import Sequence

_TIMES = 3
_LEAST_TOKENS = 24  # so that a short line must repeat more often
_LONGEST_PERIOD = 1_024


def ends_in_a_loop(tokens: Sequence[int]) -> bool:
    """Return whether the tokens end with one sequence repeated at least three times in a row.

    Call this only at the end of a line.
    """
    for period in range(1, min(len(tokens) // _TIMES, _LONGEST_PERIOD) + 1):
        if tokens[-1 - period] == tokens[-1]:
            length = max(_TIMES * period, _LEAST_TOKENS)
            if length <= len(tokens) and tokens[-length:-period] == tokens[period - length :]:
                return True
    return False
