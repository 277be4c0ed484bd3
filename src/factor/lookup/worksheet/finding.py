"""This module locates a number that the model wrote in the documents, by value and by name."""

import re
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple
from weakref import WeakKeyDictionary

from factor.checking.answers.quantities import Quantity
from factor.lookup.documents.blocks import Block, Passage
from factor.lookup.documents.dates import DATE
from factor.lookup.documents.numbers import (
    SCALES,
    DecimalMark,
    decimal_mark_of,
    is_ambiguous,
    quantities_in,
    quantity_of,
)
from factor.lookup.documents.tables import YEAR, Cell
from factor.lookup.evidence.selection import Evidence
from factor.lookup.words import terms_of
from factor.lookup.worksheet.formulas import Equation
from factor.lookup.worksheet.values import PERCENT, Amount
from factor.records.sources import Source
from factor.tasks.numbers import Number, absolute, simplest

_SPLIT_YEAR = re.compile(r"\b(19|20)(\d\d)[/–-](\d\d)\b(?![/-])")  # 2023/24 is of either year
_SIGN_AFTER_A_NUMBER = re.compile(r"[\d)%] ?[-+*/^×÷−<>_]")

_mentions: "WeakKeyDictionary[Block, list[NumberInText]]" = WeakKeyDictionary()


class NumberInText(NamedTuple):
    """A number in a document's sentence or table cell, with the words around it."""

    quantity: Quantity
    source: Source
    terms: frozenset[str]  # of its sentence, or of its row, section and column
    context: frozenset[str] = frozenset()  # of its heading and its file's name
    cell: Cell | None = None
    is_ambiguous: bool = False  # its point may be a decimal point or a separator
    is_asked: bool = False  # it stands in the question
    row_terms: frozenset[str] = frozenset()  # of a cell's row label, without remarks in brackets

    @property
    def is_unscaled_cell(self) -> bool:
        """Return whether this number is in a table cell, and has no "%" or scale like "million"."""
        return self.cell is not None and not self.quantity.scale and self.quantity.unit != "%"

    @property
    def years(self) -> set[str]:
        """Return the years that appear in this number's sentence or labels."""
        return years_in(self.terms)


class Found(NamedTuple):
    """The number in the documents that was matched to a number that the model wrote."""

    amount: Amount
    mention: NumberInText
    is_corrected: bool = False  # the name fits this cell better than the one that was copied
    caveat: str | None = None
    rival: "Found | None" = None  # the other of the copied and the corrected number, if in doubt


def mentions_in(evidence: Evidence) -> list[NumberInText]:
    """Return every number that the model was shown, those of the question first."""
    found = [each._replace(is_asked=True) for each in _in_sentence(Source(evidence.question), ".")]
    blocks: list[Block] = [*evidence.tables, *evidence.passages]
    for block in blocks:
        if block not in _mentions:
            _mentions[block] = list(_in_block(block))
        found += _mentions[block]
    return found


@lru_cache(maxsize=1024)
def readings_of_number(written: str) -> tuple[Amount, ...]:
    """Return each value that a written number may mean: "1.234" may be 1.234 or 1234.

    The value that takes "." as the decimal mark comes before the one that takes ",". The result is
    empty if the text is not a single number.
    """
    if _SIGN_AFTER_A_NUMBER.search(written) or DATE.search(written):
        return ()
    amounts, written = [], re.sub(r"(?<=\d) \([^\W\d][^)\d]*\)$", "", written)  # "5 (in millions)"
    for quantity in filter(None, (quantity_of(written, mark) for mark in (".", ","))):
        if quantity.unit == "%":
            amounts.append(Amount(simplest(Fraction(quantity.value, 100)), PERCENT))
        else:
            amounts.append(Amount(quantity.value, SCALES.get(quantity.scale, 1)))
    return tuple(dict.fromkeys(amounts))


def find_number(
    name: str, copied: Sequence[Amount], mentions: Sequence[NumberInText]
) -> Found | None:
    """Find the number in the documents that the model's line `name = number` refers to, or None.

    `copied` holds the possible values of the number that the model wrote, and `mentions` holds the
    numbers that it was shown. A small model often names the right table cell but copies the wrong
    number. So a cell whose labels contain the whole name is preferred, unless the words around the
    copied number fit the name equally well.
    """
    wanted = terms_of(name)
    own = _copied_from(wanted, copied, mentions)
    named = _named_cell(wanted, [each for each in mentions if each.cell], own)
    is_of_another_year = own is not None and _is_of_another_year(wanted, own.mention)
    if named is None:
        return None if is_of_another_year else own
    corrected = Found(_in_place_of(copied[0], own, named), named, is_corrected=True)
    # A word that the cell's labels lack may be the one that matters, as in "opening stock 2024".
    is_whole_name = _fit(wanted, named) == len(wanted)
    if own is None:
        return corrected if is_whole_name else None
    if own.mention.is_asked or _closeness(wanted, named) <= _closeness(wanted, own.mention):
        return None if is_of_another_year else own
    if own.mention.cell is not None and is_whole_name:
        # The name `sales` fits the row "Cost of sales", but the model may rightly mean "Revenue".
        is_other_row = own.mention.source.line != named.source.line
        is_sure = named.row_terms <= wanted or not is_other_row or is_of_another_year
        return corrected if is_sure else own._replace(rival=corrected)
    if is_of_another_year:
        return corrected._replace(rival=own)
    # A sentence may amend what a table says.
    is_other = own.mention.quantity.unscaled != named.quantity.unscaled
    return own._replace(
        caveat=f'"{named.source.text}" fits the name {name} too' if is_other else None
    )


def _copied_from(
    wanted: frozenset[str], copied: Sequence[Amount], mentions: Sequence[NumberInText]
) -> Found | None:
    """Find where in the documents a number that the model wrote comes from, or return None.

    `copied` holds its possible values, and `mentions` the numbers in the documents. Of several
    matches, prefer the one whose surrounding words best match `wanted`, the words of the name that
    the model gave the number.
    """

    def rank(found: Found) -> tuple[int, bool, bool, bool]:
        """Return a sort key for a candidate, led by how many of the name's words it matches."""
        fit, mention = _fit(wanted, found.mention), found.mention
        is_in_english = _as_a_copy(copied[0], mention) is not None
        # The question repeats the name's words, so prefer its numbers only if no word matches.
        return fit, is_in_english, mention.is_asked == (fit == 0), bool(mention.cell)

    copies = [
        Found(amount, mention)
        for each in copied
        for mention in mentions
        if (amount := _as_a_copy(each, mention)) is not None
    ]
    own = max(copies, key=rank, default=None)
    if own is None or own.mention.cell is not None or not own.mention.quantity.scale:
        return own
    # A sentence may repeat a cell's number with a scale that the table omits. Prefer the cell, so
    # that it stays comparable with the table's other cells.
    size = own.mention.quantity.unscaled
    return next((e for e in copies if e.mention.is_unscaled_cell and e.amount.value == size), own)


def years_in(terms: frozenset[str]) -> set[str]:
    """Return those of the words that are years, such as "2019"."""
    return set(filter(YEAR.fullmatch, terms))


def _is_of_another_year(wanted: frozenset[str], mention: NumberInText) -> bool:
    """Return whether a table cell is labelled only with years other than those in `wanted`.

    `wanted` holds the words of a quantity's name. The result is False if either has no year.
    """
    years = years_in(wanted)
    return bool(mention.cell and years and mention.years and not years & mention.years)


def with_printed_values(equation: Equation, sentence: Source) -> Equation:
    """Return the equation with each number replaced by its full value in the source sentence.

    For example, 1.2 may become 1.2 billion, and 8.400 may become 8400. A number that is not in the
    sentence is marked as a constant.
    """
    mentions = list(_in_sentence(sentence, decimal_mark_of(sentence.text)))
    terms = dict(equation.terms)
    for key, term in equation.terms.items():
        if isinstance(term, Amount):
            found = find_number("", readings_of_number(term.written), mentions)
            as_printed = found.amount if found else term._replace(is_constant=True)
            terms[key] = as_printed._replace(value=absolute(as_printed.value), unit="")
    return equation._replace(terms=terms)


def rivals_of(
    name: str, question: str, found: Found, mentions: Sequence[NumberInText]
) -> list[Found]:
    """Return the numbers in other files that describe the same quantity as `found`, but differ.

    For example, two reports may give different figures for one year's revenue. `mentions` holds the
    numbers to search.
    """
    own, wanted, asked = found.mention, terms_of(name), terms_of(f"{name} {question}")

    def says_the_same(other: NumberInText) -> bool:
        """Return whether `other` has labels or wording that describe the same quantity."""
        if own.cell or other.cell:
            return bool(own.cell and other.cell) and own.terms == other.terms
        words = {term for term in other.terms if YEAR.fullmatch(term) or not term.isdigit()}
        return bool(wanted) and wanted <= words <= own.terms and own.years == other.years

    rivals = {
        other.quantity.value: other
        for other in mentions
        if other.source.file not in (None, own.source.file)
        and other.quantity.unit == own.quantity.unit
        and not YEAR.fullmatch(str(other.quantity.value))
        and says_the_same(other)
        # The question may tell the files apart, as by a supplier's name.
        and asked & (own.terms | own.context) <= other.terms | other.context
    }
    rivals.pop(own.quantity.value, None)
    others = rivals.values() if own.source.file else ()
    return [Found(_in_place_of(found.amount, found, each), each) for each in others]


def _named_cell(
    wanted: frozenset[str], cells: Sequence[NumberInText], own: Found | None
) -> NumberInText | None:
    """Return the table cell whose labels best match `wanted`, the words of a quantity's name.

    A tie goes to the cell in the same row as `own`, the number that the model copied. Return None
    if no cell matches over half of the words, or if cells with different values still tie.
    """
    cells = [each for each in cells if not _is_of_another_year(wanted, each)]
    best = max((_closeness(wanted, each) for each in cells), default=(0, False))
    if 2 * best[0] <= len(wanted):
        return None
    fitting = [each for each in cells if _closeness(wanted, each) == best]
    beside = [e for e in fitting if own and e.source.line == own.mention.source.line]
    for chosen in (fitting, beside):
        if len({each.quantity.value for each in chosen}) == 1:
            return chosen[0]
    return None


def _closeness(wanted: frozenset[str], mention: NumberInText) -> tuple[int, bool]:
    """Score how well a number's labels match `wanted`, the words of a quantity's name.

    Return (how many words match, whether its row label, if any, has no other words).
    """
    return _fit(wanted, mention), mention.cell is None or mention.row_terms <= wanted


def _fit(wanted: frozenset[str], mention: NumberInText) -> int:
    """Count the words of `wanted` that appear in the number's sentence or labels."""
    return sum(_has(mention.terms, term) for term in wanted)


def _has(terms: frozenset[str], term: str) -> bool:
    """Return whether `term` is among `terms`, where "FY" with "19" also matches the year 2019."""
    return term in terms or (bool(YEAR.fullmatch(term)) and {"fy", term[2:]} <= terms)


def _as_a_copy(copied: Amount, mention: NumberInText) -> Amount | None:
    """Return the value of a document's number if the model's number is a copy of it, or else None.

    The copy may differ in its sign, or may add or drop a scale or a percent sign.
    """
    printed, size = mention.quantity, absolute(copied.value)
    value, is_negative = absolute(printed.value), copied.value < 0
    if printed.unit == "%":
        if size == Fraction(value, 100):
            amount = _in_full(mention, is_percent=True, is_negative=is_negative)
            return amount._replace(scale=copied.scale)
        is_copy = size == value and copied.scale == 1
    elif copied.scale != 1:
        # It may have added a percent sign or a scale that only a header gives.
        if size == value * copied.scale and not printed.scale:
            return copied
        is_copy = size == value
    else:
        sizes: list[Number] = [1, *SCALES.values()] if printed.scale else [1]
        is_copy = any(size * each == value for each in sizes)
    return _in_full(mention, is_percent=False, is_negative=is_negative) if is_copy else None


def _in_place_of(written: Amount, own: Found | None, mention: NumberInText) -> Amount:
    """Return a document's number in the form in which the model wrote another number.

    A rate may be written as 15%, 15 or 0.15, and the model's formula suits only the form that it
    chose. `own` is where the `written` number was copied from, if it is in the documents.
    """
    printed, size = mention.quantity, absolute(written.value)
    has_sign = written.scale == PERCENT
    if has_sign == (printed.unit == "%"):
        is_divided = has_sign
    elif own is not None and size and own.mention.quantity.unit == printed.unit:
        is_divided = 100 * size == absolute(own.mention.quantity.value)
    else:  # the form that is nearer in size
        is_divided = 0 < 10 * size < absolute(printed.value)
    amount = _in_full(mention, is_percent=is_divided, is_negative=written.value < 0)
    return amount._replace(scale=1) if amount.scale == PERCENT and not has_sign else amount


def _in_full(mention: NumberInText, *, is_percent: bool, is_negative: bool) -> Amount:
    """Convert a number in a document to an `Amount` with its full value: 2 million is 2000000.

    `is_percent` and `is_negative` say how the model wrote it. The model's sign is kept where the
    document's sign may be only implied, as in "a loss of $5".
    """
    printed, cell = mention.quantity, mention.cell
    value = printed.value
    if (cell is None and value > 0) or (cell is not None and cell.is_sign_a_convention):
        value = -absolute(value) if is_negative else absolute(value)  # as for "a loss of $5"
    if is_percent and not printed.scale:
        return Amount(simplest(Fraction(value, 100)), PERCENT)
    if printed.unit == "%":
        return Amount(value, is_asked=mention.is_asked, is_in_points=True)
    return Amount(value, SCALES.get(printed.scale, 1), printed.unit, is_asked=mention.is_asked)


def _in_block(block: Block) -> Iterator[NumberInText]:
    """Yield every number in a passage or table, with the words that describe it."""
    context = terms_of(f"{block.heading} {block.place.file or ''}")
    if isinstance(block, Passage):
        for sentence in block.sentences:
            yield from (e._replace(context=context) for e in _in_sentence(sentence, block.mark))
        return
    for cell in block.cells:
        labels = f"{cell.row_label} {cell.section} {cell.column_label}"
        terms = terms_of(_SPLIT_YEAR.sub(r"\1\2 \1\3", labels))
        unclear = is_ambiguous(cell.source.text, block.mark)
        own = terms_of(re.sub(r"\([^)]*\)", "", cell.row_label))
        yield NumberInText(cell.quantity, cell.source, terms, context, cell, unclear, row_terms=own)
    rows = {" | ".join(row.cells): row for row in block.rows}
    for text, row in rows.items():  # such as the 100 of "100-499", or a number in a remark
        known = {abs(e.quantity.unscaled) for e in block.cells if e.source.line == row.line}
        others = _in_sentence(block.source_of(row, text), block.mark)
        yield from (
            each._replace(terms=terms_of(row.cells[0]))
            for each in others
            if abs(each.quantity.unscaled) not in known
        )


def _in_sentence(sentence: Source, mark: DecimalMark) -> Iterator[NumberInText]:
    """Yield every number in a sentence, with the sentence's words. `mark` is the decimal mark."""
    quantities = quantities_in(sentence.text, mark)
    terms = terms_of(sentence.text) if quantities else frozenset()
    for quantity in quantities:
        unclear = quantity.value.denominator > 1 and is_ambiguous(sentence.text, mark)
        yield NumberInText(quantity, sentence, terms, is_ambiguous=unclear)
