"""Keeps the names that a prose reply defines, and settles each equality once it can be read."""

import re
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

from factor.symbolic.dressing import undress
from factor.symbolic.prose_equalities import NAME, Side
from factor.symbolic.replies import read_value
from factor.symbolic.task import Task
from factor.symbolic.tree import Expr

_GROUPED_DIGITS = re.compile(r"(?<=[0-9]),(?=[0-9]{3}\b)")
_ROUND = str.maketrans("[]{}", "()()")
_CALL = re.compile(r"([A-Za-z]+) ?\(([^()]*)\)")


@dataclass(slots=True, eq=False)
class Term:
    """One side of an equality. It has no tree until all its names are defined, if then."""

    side: Side
    tree: Expr | None = None
    spellings: dict[str, str] = field(default_factory=dict)  # each name as it then stood
    missing: set[str] = field(default_factory=set)
    waiting: list[Callable[[], None]] = field(default_factory=list)


class Ledger:
    """A name stands for what it was last said to equal, so that one slip counts once."""

    def __init__(self, task: Task, budget: int) -> None:
        self._task = task
        self._budget = budget  # characters that names may expand to: `B = A+A`, `C = B+B`, ...
        self._meanings: dict[str, tuple[Term, str]] = {}
        self._needed_by: dict[str, list[Term]] = {}
        self._ready: deque[Callable[[], None]] = deque()

    def is_name(self, text: str) -> bool:
        notation, token = self._task.notation, text.lower()
        return bool(NAME.fullmatch(text)) and not (
            notation.is_operator(token) or notation.is_value(token)
        )

    def meaning(self, name: str) -> Term | None:
        return self._meanings[name][0] if name in self._meanings else None

    def read(self, side: Side) -> Term:
        term = Term(side)
        if side.sure:
            for name in filter(self.is_name, dict.fromkeys(NAME.findall(side.text))):
                if name in self._meanings:
                    term.spellings[name] = self._meanings[name][1]
                else:
                    term.missing.add(name)
                    self._needed_by.setdefault(name, []).append(term)
            if not term.missing:
                self._resolve(term)
        return term

    def when_read(self, term: Term, action: Callable[[], None]) -> None:
        """Act now, or when the last of the term's names is defined: `A + B, where A = ...`."""
        (term.waiting if term.missing else self._ready).append(action)
        if len(self._ready) == 1 and not term.missing:  # else an outer call is draining it
            while self._ready:
                self._ready[0]()
                self._ready.popleft()

    def define(self, name: str, term: Term) -> None:
        self.when_read(term, lambda: self._bind(name, term))

    def _bind(self, name: str, term: Term) -> None:
        if term.tree is None:
            return
        self._meanings[name] = term, self._task.notation.group(self._task.show(term.tree))
        for other in self._needed_by.pop(name, ()):
            other.missing.remove(name)
            other.spellings[name] = self._meanings[name][1]
            if not other.missing:
                self._resolve(other)
                self._ready.extend(other.waiting)

    def _resolve(self, term: Term) -> None:
        def expand(name: re.Match[str]) -> str:
            text = term.spellings.get(name[0], name[0])
            self._budget -= len(text) - len(name[0])
            return text if self._budget >= 0 or name[0] not in term.spellings else "?"

        text = NAME.sub(expand, term.side.text)
        term.tree = self._task.try_parse(text) or self._leniently(text)

    def _leniently(self, text: str) -> Expr | None:
        """`1,260 + 3`, `[2 + 3] * 4`, `MAX(2, 9)`, `1 (true)`."""
        task = self._task
        if task.notation.integers:
            text = _GROUPED_DIGITS.sub("", text)
        spellings = (text.translate(_ROUND), _CALL.sub(r"[\1 \2]", text), undress(text))
        for spelling in dict.fromkeys(spellings):
            if (tree := task.try_parse(spelling)) is not None:
                return tree
        value = read_value(task, text) if len(text) < 40 else None
        return None if value is None else Expr(value)
