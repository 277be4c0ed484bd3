"""Drafts tokens for speculative decoding, by n-gram lookup in the prompt and reply so far.

Each line of a proof copies most of the one before, and a stuck model repeats itself. A guess is
kept only where the model chooses that very token, so guessing changes the speed and nothing else.
"""

from collections import Counter
from collections.abc import Sequence

_MATCHES = (16, 8, 4, 2)  # n-gram lengths to look up earlier in the text
_LENGTHS = (0, 1, 2, 3, 5, 8, 12)


class MatchStats:
    """Counts how often an n-gram match predicted the next token, for each n-gram length."""

    def __init__(self) -> None:
        self.hits: Counter[int] = Counter()
        self.tries: Counter[int] = Counter()

    def chance(self, match: int) -> float:
        """Return how often an n-gram match of length `match` has predicted the next token.

        The result estimates the probability that such a draft token is accepted in speculative
        decoding.
        """
        return self.hits[match] / (self.tries[match] + 1)


class Drafter:
    """Proposes one sequence's next tokens by copying what followed an earlier matching n-gram."""

    def __init__(self, stats: MatchStats) -> None:
        self._stats = stats
        self._text: list[int] = []
        self._ends: dict[tuple[int, ...], int] = {}  # where each run of tokens last ended
        self._match = self._source = 0

    def __len__(self) -> int:
        """Return the number of tokens read so far."""
        return len(self._text)

    @property
    def chance(self) -> float:
        """Return the estimated probability that the next drafted token is accepted."""
        return self._stats.chance(self._match)

    def read(self, tokens: Sequence[int]) -> None:
        """Append tokens to the text in which n-gram matches are found for speculative decoding.

        This updates the n-gram index, the current match, and the counts of correct predictions.
        """
        text = self._text
        for token in tokens:
            if self._match:
                self._stats.tries[self._match] += 1
                self._stats.hits[self._match] += token == text[self._source]
            text.append(token)
            self._match = 0
            for length in _MATCHES:
                if length <= len(text):
                    ending = tuple(text[-length:])
                    if not self._match and ending in self._ends:
                        self._match, self._source = length, self._ends[ending]
                    self._ends[ending] = len(text)

    def draft(self, length: int) -> list[int]:
        """Return `length` predicted next tokens for speculative decoding, or [] if none.

        They are copied from what followed the longest earlier match of the text's last tokens. The
        copied tokens repeat if they reach the end of the text.
        """
        if not self._match:
            return []
        period = len(self._text) - self._source
        return [self._text[self._source + index % period] for index in range(length)]


def draft_length(chances: Sequence[float], pass_cost: float, most_tokens: int) -> int:
    """Return the draft length that maximises the expected tokens generated per unit of time.

    `chances` holds each row's acceptance probability. `pass_cost` is the fixed cost of a forward
    pass, in tokens, and `most_tokens` limits the tokens in one pass.
    """

    def rate(length: int) -> float:
        """Return the expected tokens generated per unit of cost, with drafts of this length."""
        expected = sum(chance**kept for chance in chances for kept in range(length + 1))
        return expected / (pass_cost + len(chances) * (length + 1))

    fitting = [each for each in _LENGTHS if len(chances) * (each + 1) <= most_tokens]
    return max(fitting, key=rate, default=0)
