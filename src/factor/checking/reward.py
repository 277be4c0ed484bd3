"""Computes a reply's reward by comparing its lines with the legal steps. It parses no prose.

A trainer searches a reward for holes, and every leniency is one: wherever a wrong line is free and
a right one pays, listing all values wins. So this shares nothing with the checker that measures.
"""

from typing import NamedTuple

from factor.tasks.legal_steps import LegalSteps, without_spaces

# The ways in which a line may give the answer, without their spaces.
_ANSWER_LINES = ("{}", "Theansweris{}.", "Theansweris{}", "\\boxed{{{}}}")
_MOST_WITHOUT_A_PROOF = 0.99  # whatever the weights, a proof must earn more than any other reply


class Weights(NamedTuple):
    """How much partial credit a reply earns if it is not a complete proof."""

    progress: float  # for doing every step, in a reply that is no proof
    answer: float  # how many steps a right answer is worth in such a reply


def reward_for(reply: str, legal: LegalSteps, weights: Weights) -> float:
    """Return a reward from 0 to 1: 1 for a complete proof, and otherwise partial credit.

    Steps count up to the first line that is not a legal next step, and a right answer on the last
    line adds a bonus. The reply may begin by restating its problem.
    """
    lines = [line for text in reply.split("\n") if (line := without_spaces(text).removeprefix("="))]
    start = 0
    for told in legal.statement:
        if lines[start : start + 1] == [without_spaces(told)]:
            start += 1
    done = legal.count(lines[start:])
    answer = without_spaces(legal.answer)
    answer_lines = {wording.format(answer) for wording in _ANSWER_LINES}
    if done == legal.length and answer_lines.issuperset(lines[start + done :]):
        return 1.0
    bonus = weights.answer if lines and lines[-1] in answer_lines else 0
    earned = weights.progress * min(1.0, (done + bonus) / legal.length)
    return round(min(earned, _MOST_WITHOUT_A_PROOF), 12)
