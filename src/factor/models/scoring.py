"""Computes the log-probability of each candidate reply, exactly or from top-k logprobs."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from math import exp, fsum, log
from os.path import commonprefix

from factor.records.logprobs import Logprobs

Tokens = tuple[int, ...]
Place = tuple[str, Sequence[tuple[str, float]]]  # a generated token, and the top-k logprobs there

NEVER = -1e4  # JSON has no infinity
_MARKS = " \t\n*`$"  # formatting that a chat model may put before its answer


class Branches:
    """The token sequences of one prompt followed by each candidate reply, for exact scoring.

    Their common prefix is not scored. Each sequence is tokenized whole, since a prompt's last space
    may merge with what follows.
    """

    def __init__(self, wholes: Sequence[Sequence[int]]) -> None:
        self._wholes = [tuple(whole) for whole in wholes]
        self._start = len(commonprefix([whole[:-1] for whole in self._wholes]))  # noqa: RUF071
        # For each token prefix, the next tokens whose log-probabilities are needed.
        self.needed: defaultdict[Tokens, set[int]] = defaultdict(set)
        for whole in self._wholes:
            for at in range(self._start, len(whole)):
                self.needed[whole[:at]].add(whole[at])

    def logprobs(self, found: Mapping[Tokens, Mapping[int, float]]) -> Logprobs:
        """Return each candidate's total log-probability, or None for one with a token missing.

        `found` maps each token prefix in `needed` to the log-probabilities of its next tokens.
        """
        totals: dict[Tokens, float] = {}
        for whole in sorted(set(self._wholes), key=len, reverse=True):
            steps = [found[whole[:at]].get(whole[at]) for at in range(self._start, len(whole))]
            if None in steps:
                continue
            total = fsum(step or 0.0 for step in steps)
            # Subtract the longer candidates that start with this one, as "10" starts with "1".
            longer = [own for other, own in totals.items() if other[: len(whole)] == whole]
            left = 1 - fsum(exp(min(0.0, own - total)) for own in longer)
            totals[whole] = max(NEVER, total + log(left)) if left > 0 else NEVER
        values = [totals.get(whole) for whole in self._wholes]
        return Logprobs(values, float(None in values))


def from_top_tokens(places: Sequence[Place], candidates: Sequence[str]) -> Logprobs:
    """Return each candidate's log-probability, from a server's top-k logprobs.

    `places` holds each generated token with its top-k alternatives. The first position that is not
    just whitespace or formatting is used, and a candidate must be a single token there.
    """
    top = next((top for token, top in places if token.strip(_MARKS)), ())
    chances = [(_spelling(token), exp(min(0.0, logprob))) for token, logprob in top]
    if not chances:
        return Logprobs([None] * len(candidates), 1.0)
    least = min(chance for _, chance in chances)
    known, unseen = [], 0.0
    for wanted in map(_spelling, candidates):
        own = fsum(chance for token, chance in chances if token == wanted)
        known.append(own)
        if not own:  # it is less likely than every top token, unless it starts with one
            starts = (chance for token, chance in chances if token and wanted.startswith(token))
            unseen += least + fsum(starts)
    values = [log(own) if own else None for own in known]
    return Logprobs(values, min(unseen, max(0.0, 1 - fsum(known))))


def _spelling(text: str) -> str:
    """Normalise a token or candidate for comparison: strip formatting, and lower the case.

    A single letter keeps its case, since "a" is a word and "A" is a choice.
    """
    text = text.strip(_MARKS)
    return text.lower() if text[1:] else text
