"""Finds the formulas in a line of plain text, and where each begins and ends.

A formula cut out wrongly would be reported as the model's error, so a doubtful one says so.
"""

import re
from collections.abc import Container, Iterator
from dataclasses import dataclass
from functools import partial

from factor.checking.reading.formulas import Vocabulary
from factor.checking.reading.phrases import find_phrases, read_phrase
from factor.tasks.tree import Expr

LONGEST_FORMULA = 20_000  # characters, beyond what the size of the problem calls for

_Atoms = list[re.Match[str]]
_OPENING, _CLOSING = "([{", ")]}"


@dataclass(slots=True)
class Mention:
    start: int
    end: int
    tree: Expr | None  # None if it cannot be read
    is_cut_before: bool = False  # an operator joined it to words: "the result + 3 * 4"
    is_cut_after: bool = False
    is_phrase: bool = False


def find_mentions(
    vocabulary: Vocabulary,
    text: str,
    start: int,
    end: int,
    names: Container[str] = (),
    *,
    phrases: bool = True,
    longest: int = LONGEST_FORMULA,
) -> Iterator[Mention]:
    """Those of `text[start:end]`, in order. One of more than `longest` characters is unread."""
    if not vocabulary.may_hold_formula(text, start, end):
        return
    formulas = partial(_formulas, vocabulary, text, names=names, longest=longest)
    for found in find_phrases(vocabulary, text, start, end) if phrases else ():
        is_formula = vocabulary.read_text(found[0]) is not None  # "NOT True", "MAX 2, 9"
        if not is_formula and (tree := read_phrase(vocabulary, found[0])) is not None:
            yield from formulas(start, found.start())
            yield Mention(found.start(), found.end(), tree, is_phrase=True)
            start = found.end()
    yield from formulas(start, end)


def _formulas(
    vocabulary: Vocabulary, text: str, start: int, end: int, *, names: Container[str], longest: int
) -> Iterator[Mention]:
    for found in vocabulary.stretch.finditer(text, start, end):
        if len(found[0]) > longest:
            yield Mention(found.start(), found.end(), None)
            continue
        # A few characters more, since an atom is told by what follows it.
        atoms = vocabulary.atoms(text, found.start(), min(end, found.end() + 3))
        while atoms and atoms[-1].start() >= found.end():
            atoms.pop()
        for piece in _pieces(atoms) if vocabulary.has_calls else (atoms,):
            if any(vocabulary.is_operand(each[0]) for each in piece):
                yield from _read(vocabulary, piece, names)


def _pieces(atoms: _Atoms) -> Iterator[_Atoms]:
    """Part a stretch at each comma outside brackets."""
    depth, start = 0, 0
    for at, atom in enumerate(atoms):
        depth += (atom[0] in _OPENING) - (atom[0] in _CLOSING)
        if atom[0] == "," and depth <= 0 and not _lists_arguments(atoms, start, at):
            yield atoms[start:at]
            depth, start = 0, at + 1
    yield atoms[start:]


def _lists_arguments(atoms: _Atoms, start: int, comma: int) -> bool:
    """`MAX 2, 9` and `MAX of 2, 9`."""
    is_call = len(atoms[start][0]) > 1 and atoms[start][0].isalpha() and atoms[start][0] != "of"
    following = atoms[comma + 1][0] if comma + 1 < len(atoms) else ""
    return is_call and atoms[comma - 1][0].isdigit() and following.isdigit()


def _read(vocabulary: Vocabulary, atoms: _Atoms, names: Container[str]) -> Iterator[Mention]:
    first, last = 0, len(atoms)
    is_cut_before = is_cut_after = False
    while not vocabulary.may_begin(atoms[first][0]):
        is_cut_before |= atoms[first][0] not in (*_CLOSING, ",", "of")
        first += 1
    while not (vocabulary.is_operand(atoms[last - 1][0]) or atoms[last - 1][0] in _CLOSING):
        dropped = atoms[last - 1][0]
        is_cut_after = dropped not in _OPENING and (is_cut_after or dropped not in ("!", ",", "of"))
        last -= 1
    atoms = atoms[first:last]
    is_cut_before |= atoms[0][0] == "+" and len(atoms) > 2 and not vocabulary.is_prefix
    tree = vocabulary.read(atoms, names)
    if tree is None and (pieces := _without_remarks(vocabulary, atoms, names)):
        pieces[0].is_cut_before |= is_cut_before
        pieces[-1].is_cut_after |= is_cut_after
        yield from pieces
    else:
        yield Mention(atoms[0].start(), atoms[-1].end(), tree, is_cut_before, is_cut_after)


def _without_remarks(vocabulary: Vocabulary, atoms: _Atoms, names: Container[str]) -> list[Mention]:
    """Where brackets hold a remark, or only begin or end one: `12 (3 * 4)`, `(as 1+0 = 1)`."""
    opened: list[int] = []
    cuts = []
    for at, atom in enumerate(atoms):
        if atom[0] in _OPENING:
            opened.append(at)
        elif atom[0] in _CLOSING and not opened:
            cuts.append(at)
        elif atom[0] in _CLOSING:
            start = opened.pop()
            if not opened and _follows_operand(vocabulary, atoms, start):
                cuts += [start, at] if at == len(atoms) - 1 else []
    cuts += opened[:1]
    if not cuts or len(cuts) > 2 or not all(_is_edge(vocabulary, atoms, at) for at in cuts):
        return []
    found = []
    for start, end in zip([-1, *cuts], [*cuts, len(atoms)], strict=True):
        piece = atoms[start + 1 : end]
        if any(vocabulary.is_operand(each[0]) for each in piece):
            if (tree := vocabulary.read(piece, names)) is None:
                return []
            found.append(Mention(piece[0].start(), piece[-1].end(), tree))
    return found


def _follows_operand(vocabulary: Vocabulary, atoms: _Atoms, at: int) -> bool:
    return at > 0 and (vocabulary.is_operand(atoms[at - 1][0]) or atoms[at - 1][0] in _CLOSING)


def _is_edge(vocabulary: Vocabulary, atoms: _Atoms, at: int) -> bool:
    """Whether a bracket can be the writer's: its twin is among the words round the formula."""
    text, atom = atoms[at].string, atoms[at]
    if atom[0] in _OPENING and _follows_operand(vocabulary, atoms, at):
        return True
    if atom[0] in _OPENING:
        rest = text[atoms[-1].end() : atoms[-1].end() + 200].partition("\n")[0]
        return at == 0 and sum(map(rest.count, _CLOSING)) > sum(map(rest.count, _OPENING))
    lead = text[max(0, atoms[0].start() - 200) : atom.start()].rpartition("\n")[2]
    return sum(map(lead.count, _OPENING)) > sum(map(lead.count, _CLOSING))
