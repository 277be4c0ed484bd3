"""How far a reply kept to one value for each part. It is the same for every kind of problem."""

from typing import NamedTuple


class Wavering(NamedTuple):
    # Where in the reply a value was given that was then taken back, or joined by another.
    contested: tuple[int, ...] = ()
    misses: int = 0  # among few values: true facts that were of no use
    is_about_the_answer: bool = False  # the whole problem was given two values


STEADY = Wavering()
