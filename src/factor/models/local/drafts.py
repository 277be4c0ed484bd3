"""Guesses a reply's next tokens from its own text, for the model to check in one pass.

Each line of a proof copies most of the one before, and a stuck model repeats itself. A guess is
kept only where the model chooses that very token, so guessing changes the speed and nothing else.
"""

from collections import Counter
from collections.abc import Sequence

_MATCHES = (16, 8, 4, 2)  # lengths of an ending that is looked for earlier in the text
_LENGTHS = (0, 1, 2, 3, 5, 8, 12)


class MatchStats:
    """How often the token after a match was the same again, by the match's length."""

    def __init__(self) -> None:
        self.hits: Counter[int] = Counter()
        self.tries: Counter[int] = Counter()

    def chance(self, match: int) -> float:
        return self.hits[match] / (self.tries[match] + 1)


class Drafter:
    def __init__(self, stats: MatchStats) -> None:
        self._stats = stats
        self._text: list[int] = []
        self._ends: dict[tuple[int, ...], int] = {}  # where each run of tokens last ended
        self._match = self._source = 0

    def __len__(self) -> int:
        return len(self._text)

    @property
    def chance(self) -> float:
        return self._stats.chance(self._match)

    def read(self, tokens: Sequence[int]) -> None:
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
        """What followed the longest match, over and over if it reaches the end of the text."""
        if not self._match:
            return []
        period = len(self._text) - self._source
        return [self._text[self._source + index % period] for index in range(length)]


def draft_length(chances: Sequence[float], pass_cost: float, most_tokens: int) -> int:
    """The length that should write the most tokens for the time. `pass_cost` is in tokens."""

    def rate(length: int) -> float:
        expected = sum(chance**kept for chance in chances for kept in range(length + 1))
        return expected / (pass_cost + len(chances) * (length + 1))

    fitting = [each for each in _LENGTHS if len(chances) * (each + 1) <= most_tokens]
    return max(fitting, key=rate, default=0)
