"""The jobs that differ between kinds of problem, one interface to a file.

A `question` is a problem or a part of one, as a model sees it. A `form` says what a reply is to
hold: an `answer`, the whole `work`, one `step` or a `split`; or it names a strategy's own template.
"""

from typing import Any, NamedTuple

FORMS = ("answer", "work", "step", "split")

Steps = tuple[str, ...]


class Posed(NamedTuple):
    """What one call asks."""

    text: str  # empty if it is large, and only the parser is asked
    steps: Steps = ()  # the working so far
    definitions: Steps = ()
    part: Any = None  # the same question as the kind holds it, so that it is not read again
    latest: Any = None  # of a formula: where the steps have got to
