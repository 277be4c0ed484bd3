"""This package defines the interfaces that a kind of problem implements, one in each file.

A `question` is a problem or a part of one, as a model sees it. A `form` says what a reply should
hold: an `answer`, the whole `work`, one `step` or a `split` into subproblems. It may also be the
name of a strategy's own template.
"""

from typing import Any, NamedTuple

FORMS = ("answer", "work", "step", "split")

Steps = tuple[str, ...]


class Posed(NamedTuple):
    """The question that one model call asks, with any steps that are already done."""

    text: str  # empty if it is large, and only the parser is asked
    steps: Steps = ()  # the working so far
    definitions: Steps = ()
    part: Any = None  # the same question in parsed form, so that it is not parsed again
    latest: Any = None  # for a formula: the expression that the steps have reached
