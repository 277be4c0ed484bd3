"""This module lists the ways in which an attempt can end, for all counts, tables and plots."""

from typing import Literal, NamedTuple

from factor.records.calls import Finish

Outcome = Literal[
    "correct",
    "wrong",
    "unparsed",
    "truncated",
    "overflow",
    "refused",
    "error",
    "unscored",
    "reasoned",
]


class OutcomeInfo(NamedTuple):
    """The symbol, colour and wording with which one outcome is displayed."""

    mark: str  # in `factor show`
    colour: str  # in plots
    why_no_answer: str | None = None  # completes a sentence that begins like "3 attempts"
    # The finish reason of a reply that gives its attempt this outcome, and the explanation that is
    # stored with it.
    finish: Finish | None = None
    reason: str = ""


OUTCOMES: dict[Outcome, OutcomeInfo] = {
    "correct": OutcomeInfo("✓", "#009e73"),
    "wrong": OutcomeInfo("✗", "#d55e00"),
    "unparsed": OutcomeInfo("u", "#e69f00", "gave no answer that could be read"),
    "truncated": OutcomeInfo(
        "t", "#56b4e9", "hit the token cap", "length", "the reply hit the token cap"
    ),
    "overflow": OutcomeInfo(
        "o",
        "#0072b2",
        "did not fit the context",
        "overflow",
        "the prompt and its reply do not fit the context",
    ),
    "refused": OutcomeInfo("r", "#cc79a7", "were refused", "refused", "the model refused"),
    "reasoned": OutcomeInfo("w", "#f0e442"),  # it reasoned, though asked only for the answer
    "error": OutcomeInfo("e", "#555555"),  # the service failed, so the attempt is not scored
    "unscored": OutcomeInfo("·", "#bbbbbb"),  # a question with no label
}

# For each way in which a reply can be unfinished: the attempt's outcome, and the reason.
UNFINISHED: dict[Finish, tuple[Outcome, str]] = {
    each.finish: (outcome, each.reason) for outcome, each in OUTCOMES.items() if each.finish
}
