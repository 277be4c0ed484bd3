"""All that a report, its plots and its tables are drawn from."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from factor.records import Run
from factor.results.anatomy import Anatomy
from factor.results.contrasts import Contrast
from factor.results.lineup import Entrant
from factor.results.rows import Row


@dataclass
class Evidence:
    entrants: list[Entrant]
    contrasts: list[Contrast]
    # By an entrant's name, and depth.
    anatomy: defaultdict[tuple[str, int], Anatomy] = field(
        default_factory=lambda: defaultdict(Anatomy)
    )

    @property
    def runs(self) -> list[Run]:
        return list({each.run.id: each.run for each in self.entrants}.values())

    def rows(self) -> Iterator[tuple[Entrant, int, Row]]:
        """Each entrant's depths in turn."""
        for entrant in self.entrants:
            for depth, row in by_depth(entrant).items():
                yield entrant, depth, row

    def proofs(self) -> Iterator[tuple[Entrant, int, Anatomy]]:
        for entrant, depth, _ in self.rows():
            if (anatomy := self.anatomy[entrant.name, depth]).proofs:
                yield entrant, depth, anatomy


def by_depth(entrant: Entrant) -> dict[int, Row]:
    rows = entrant.side.rows
    return {depth: rows[depth] for depth in sorted(each for each in rows if each is not None)}


def total(entrant: Entrant) -> Row:
    return entrant.side.rows[None]


def flagged(entrant: Entrant) -> str:
    """Its name, with whatever qualifies its results."""
    flags = total(entrant).flags
    return f"{entrant.name} ({', '.join(flags)})" if flags else entrant.name


def per_attempt(amount: float | None, row: Row) -> float | None:
    return amount / row.n if amount is not None and row.n else None


def tokens_per_attempt(row: Row) -> float | None:
    """None for replies recorded elsewhere without their token counts."""
    return per_attempt(row.tokens_in + row.tokens_out or None, row)
