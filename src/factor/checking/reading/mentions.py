"""Finds the formulas in a line of plain text, and where each begins and ends.

A formula with wrong boundaries would be reported as the model's error, so uncertain boundaries are
flagged.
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
    """One formula found in the text, with its offsets and its parsed tree."""

    start: int
    end: int
    tree: Expr | None  # None if the formula cannot be parsed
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
    """Yield the formulas in `text[start:end]`, in order.

    A formula of more than `longest` characters is left unparsed. With `phrases`, operations in
    words, such as "the sum of 2 and 3", are found too. `names` are letters to treat as variables.
    """
    if not vocabulary.may_hold_formula(text, start, end):
        return
    formulas = partial(_formulas, vocabulary, text, names=names, longest=longest)
    if phrases:
        for found in find_phrases(vocabulary, text, start, end):
            is_formula = vocabulary.read_text(found[0]) is not None  # "NOT True", "MAX 2, 9"
            if not is_formula and (tree := read_phrase(vocabulary, found[0])) is not None:
                yield from formulas(start, found.start())
                yield Mention(found.start(), found.end(), tree, is_phrase=True)
                start = found.end()
    yield from formulas(start, end)


def _formulas(
    vocabulary: Vocabulary, text: str, start: int, end: int, *, names: Container[str], longest: int
) -> Iterator[Mention]:
    """Yield the formulas in `text[start:end]` that are written as expressions, not as phrases."""
    for found in vocabulary.stretch.finditer(text, start, end):
        if len(found[0]) > longest:
            yield Mention(found.start(), found.end(), None)
            continue
        # Scan a few more characters, since what follows a token decides what it is.
        atoms = vocabulary.atoms(text, found.start(), min(end, found.end() + 3))
        while atoms and atoms[-1].start() >= found.end():
            atoms.pop()
        for piece in _pieces(atoms) if vocabulary.has_calls else (atoms,):
            if any(vocabulary.is_operand(each[0]) for each in piece):
                yield from _read(vocabulary, piece, names)


def _pieces(atoms: _Atoms) -> Iterator[_Atoms]:
    """Split a list of tokens at each comma outside brackets, unless it separates arguments."""
    depth, start = 0, 0
    for at, atom in enumerate(atoms):
        depth += (atom[0] in _OPENING) - (atom[0] in _CLOSING)
        if atom[0] == "," and depth <= 0 and not _lists_arguments(atoms, start, at):
            yield atoms[start:at]
            depth, start = 0, at + 1
    yield atoms[start:]


def _lists_arguments(atoms: _Atoms, start: int, comma: int) -> bool:
    """Return whether the comma at index `comma` separates arguments, as in `MAX of 2, 9`."""
    is_call = len(atoms[start][0]) > 1 and atoms[start][0].isalpha() and atoms[start][0] != "of"
    following = atoms[comma + 1][0] if comma + 1 < len(atoms) else ""
    return is_call and atoms[comma - 1][0].isdigit() and following.isdigit()


def _read(vocabulary: Vocabulary, atoms: _Atoms, names: Container[str]) -> Iterator[Mention]:
    """Parse a run of tokens, and yield the formula or formulas in it.

    Tokens that cannot begin or end a formula are dropped. If one was an operator, the formula is
    flagged as cut on that side.
    """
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
    """Split tokens at brackets that belong to the prose, and return the formulas between them.

    Such brackets hold a remark, as in `12 (3 * 4)`, or only begin or end one, as in `(as 1+0 = 1)`.
    Return an empty list if there are none, or if a piece cannot be parsed.
    """
    opened: list[int] = []
    cuts = []
    for at, atom in enumerate(atoms):
        if atom[0] in _OPENING:
            opened.append(at)
        elif atom[0] in _CLOSING and not opened:
            cuts.append(at)
        elif atom[0] in _CLOSING:
            start = opened.pop()
            if not opened and at == len(atoms) - 1 and _follows_operand(vocabulary, atoms, start):
                cuts += [start, at]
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
    """Return whether the token at index `at` comes after an operand or a closing bracket."""
    return at > 0 and (vocabulary.is_operand(atoms[at - 1][0]) or atoms[at - 1][0] in _CLOSING)


def _is_edge(vocabulary: Vocabulary, atoms: _Atoms, at: int) -> bool:
    """Return whether the bracket at index `at` may belong to the prose, and not to the formula.

    That is so if it opens right after an operand, or if its partner is in the surrounding words.
    """
    text, atom = atoms[at].string, atoms[at]
    if atom[0] in _OPENING and _follows_operand(vocabulary, atoms, at):
        return True
    if atom[0] in _OPENING:
        rest = text[atoms[-1].end() : atoms[-1].end() + 200].partition("\n")[0]
        return at == 0 and sum(map(rest.count, _CLOSING)) > sum(map(rest.count, _OPENING))
    lead = text[max(0, atoms[0].start() - 200) : atom.start()].rpartition("\n")[2]
    return sum(map(lead.count, _OPENING)) > sum(map(lead.count, _CLOSING))
