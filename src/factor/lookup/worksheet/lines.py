"""This module checks a worksheet's line, and finds the source of each number, date or quotation."""

import ast
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from fractions import Fraction
from functools import cache, cached_property

from factor.errors import excerpt
from factor.lookup.documents.dates import DATE, readings_of
from factor.lookup.documents.numbers import SCALES
from factor.lookup.evidence.selection import Evidence
from factor.lookup.words import key_of, terms_of
from factor.lookup.worksheet.finding import (
    Found,
    NumberInText,
    find_number,
    mentions_in,
    readings_of_number,
    rivals_of,
    years_in,
)
from factor.lookup.worksheet.formulas import Equation, Name, constant
from factor.lookup.worksheet.queries import NotFound, run_query
from factor.lookup.worksheet.stated import conversions_in, not_in_the_text, numbers_in
from factor.lookup.worksheet.values import Amount, BadLine, negated, shown
from factor.records.sources import Source
from factor.tasks.numbers import Number, absolute


@dataclass(frozen=True)
class WorksheetLine:
    """A line that has passed its checks. Its equation holds the documents' own values."""

    equation: Equation
    sources: tuple[Source, ...] = ()
    remark: str | None = None  # what was corrected or assumed
    caveats: tuple[str, ...] = ()  # each is a reason why an answer from it is not `checked`
    # Other values that the line could have, such as what another file says.
    rivals: tuple["WorksheetLine", ...] = field(default=(), repr=False)
    is_query: bool = False
    mentions: tuple[NumberInText, ...] = field(default=(), repr=False)


class UnaskedFilter(BadLine):
    """A query filters on a value that the question does not give. That may be right even so."""

    def __init__(self, value: str, line: WorksheetLine) -> None:
        super().__init__(f"The question does not give {value}. Filter only on what it asks about.")
        self.line = line


class LineChecker:
    """A checker verifies lines against the evidence that the model saw when it wrote them."""

    def __init__(self, evidence: Evidence) -> None:
        self.evidence = evidence
        # Cached, since readings share most lines, and all are checked again after each rewrite.
        self.query, self.number = cache(self._query), cache(self._number)

    @cached_property
    def _mentions(self) -> list[NumberInText]:
        """Return every number in the evidence and the question."""
        return mentions_in(self.evidence)

    @cached_property
    def _years_of_cells(self) -> set[str]:
        """Return the years that label the table cells in the evidence."""
        return {year for each in self._mentions if each.cell for year in each.years}

    @cached_property
    def _implied(self) -> set[Number]:
        """Return the numbers that the model's equations may use without citing a source.

        They are the numbers in the prose, those implied by words such as "twice", and unit
        conversion factors, such as 60 for hours and minutes.
        """
        evidence = self.evidence
        prose = " ".join([evidence.question, *(each.text for each in evidence.passages)])
        return numbers_in(prose) | conversions_in(f"{evidence.question} {evidence.text}")

    def _query(self, name: str, written: str) -> WorksheetLine:
        """Run the SQL query `written`, and return a line that sets `name` to its result.

        Raise `UnaskedFilter` if the query filters on a value that the question does not give.
        """
        found = run_query(written, self.evidence.question, self.evidence.index.database)
        equation = constant(name, written, found.value)
        line = WorksheetLine(equation, found.sources, caveats=found.caveats, is_query=True)
        tied = (replace(line, equation=constant(name, written, each)) for each in found.tied)
        line = replace(line, rivals=tuple(tied))
        if found.unasked is not None:
            raise UnaskedFilter(found.unasked, line)
        return line

    def _number(self, name: str, written: str, *, may_assume: bool) -> WorksheetLine:
        """Check that the number in the model's line `name = number` is in the text it was shown.

        Return the line with the number's source. A number that is not in the text raises `BadLine`,
        unless `may_assume` allows it with a caveat. A number that appears only under another year
        raises `BadLine` too, or `NotFound` if no cell is of the year that `name` gives.
        """
        copied = readings_of_number(written)
        if (found := find_number(name, copied, self._mentions)) is not None:
            line = _cited(name, written, found)
            others = rivals_of(name, self.evidence.question, found, self._mentions)
            if found.rival:
                others.append(found.rival)
            # The model flipped the sign: a mistake for a loss, but right for a deduction. Try both.
            if found.amount.value * copied[0].value < 0 and not found.is_corrected:
                others.append(found._replace(amount=negated(found.amount)))
            rivals = tuple(_cited(name, shown(each.amount), each) for each in others)
            caveats = (*line.caveats, *self._other_year(found), *filter(None, [found.caveat]))
            return replace(line, rivals=rivals, caveats=caveats)
        if find_number("", copied, self._mentions) is not None:
            years = years_in(terms_of(name))
            if years & self._years_of_cells:
                raise BadLine(f"{written} is of another year. Copy the number for {max(years)}.")
            raise NotFound(f"no cell gives {name}: {written} is of another year")
        amount = copied[0]._replace(is_constant=True)
        if (converted := self._converted(amount)) is not None:
            return WorksheetLine(constant(name, written, copied[0]), (converted.source,))
        if abs(amount.value) in self._implied:
            return WorksheetLine(constant(name, written, amount))
        if not may_assume or any(
            terms_of(name) <= each.terms for each in self._mentions if each.cell
        ):
            raise not_in_the_text(written)
        assumed = f"it assumes that {name} is {written}"
        return WorksheetLine(constant(name, written, amount), remark="assumed", caveats=(assumed,))

    def formula(self, equation: Equation, others: Mapping[str, Equation]) -> WorksheetLine:
        """Look up a formula's numbers, dates and quoted strings in the text shown to the model.

        Return the equation with their sources. A number that is neither found nor a standard
        constant adds a warning. `others` holds the model's formulas, keyed by normalised name.
        """
        terms, sources, mentions, assumed, caveats = dict(equation.terms), [], [], [], []
        formal = set(_formal_numbers(equation, others))
        for key, term in equation.terms.items():
            if isinstance(term, date | str):
                sources.append(self._source_of(term))
            elif isinstance(term, Amount):
                found = None if key in formal else self._written_in_a_formula(equation, key)
                if found is not None:
                    # Its sign is the formula's, unless it was copied with its brackets.
                    is_bracketed = f"({term.written})" in equation.written.replace("$", "")
                    sign = -1 if is_bracketed and found.mention.quantity.value < 0 else 1
                    terms[key] = found.amount._replace(value=sign * absolute(found.amount.value))
                    sources.append(found.mention.source)
                    mentions.append(found.mention)
                    caveats += _unclear(found)
                    continue
                terms[key] = term._replace(is_constant=True)
                is_implied = key not in formal and term.value in self._implied
                if not is_implied and term.value not in (0, 1):
                    assumed.append(term.written)
                    caveats += [] if key in formal else [f"it assumes the number {term.written}"]
        remark = f"assumes {', '.join(dict.fromkeys(assumed))}" if assumed else None
        cited = tuple(dict.fromkeys(sources))
        return WorksheetLine(
            equation._replace(terms=terms), cited, remark, tuple(caveats), mentions=tuple(mentions)
        )

    def quotation(self, name: str, written: str) -> WorksheetLine | None:
        """Return the equation `name = "written"` if `written` was copied from the documents.

        This handles a text answer that the model gave without quote marks. Return None unless it
        has a capital letter, appears exactly in a sentence, and is not a table cell's label.
        """
        is_a_text = written != written.lower() and any(
            written in sentence.text
            for each in self.evidence.passages
            for sentence in each.sentences
        )
        is_a_label = any(terms_of(written) <= each.terms for each in self._mentions if each.cell)
        if not is_a_text or is_a_label:
            return None
        return WorksheetLine(constant(name, written, written), (self._source_of(written),))

    def _written_in_a_formula(self, equation: Equation, key: str) -> Found | None:
        """Find one of a formula's numbers in the text shown to the model, or return None.

        The number is `equation.terms[key]`. Raise `BadLine` if it is a multiplier or divisor that
        appears only with a scale word, as 12 does in "12 million".
        """
        term = equation.terms[key]
        assert isinstance(term, Amount)
        copied = readings_of_number(term.written) or (term,)
        if not (equation.names and key in factors_of(equation)):
            return find_number("", copied, self._mentions)
        # The 12 of `fee * 12` is not a cell that happens to hold 12 million.
        plain = [each for each in self._mentions if not each.quantity.scale or term.scale > 1]
        found = find_number("", copied, plain)
        is_unexplained = found is None and term.value not in {*self._implied, *SCALES.values()}
        if is_unexplained and any(e.quantity.unscaled == term.value for e in self._mentions):
            raise BadLine(f"Give {term.written} a line and a name of its own.")
        return found

    def _source_of(self, wanted: date | str) -> Source:
        """Return the first sentence or row that holds a date or a quotation, or raise `BadLine`."""
        evidence = self.evidence
        if isinstance(wanted, date):
            for source in (*evidence.sources(), Source(evidence.question)):
                if any(wanted in readings_of(each[0]) for each in DATE.finditer(source.text)):
                    return source
        elif holding := evidence.holding(wanted):
            return holding[0]
        raise BadLine(f'"{excerpt(str(wanted))}" is not in the text. Copy it word for word.')

    def _converted(self, amount: Amount) -> NumberInText | None:
        """Return the number in the evidence that equals `amount` after a unit conversion, or None.

        For example, "2.4 tonnes" explains 2400, if the text also mentions kilograms.
        """
        sizes = conversions_in(f"{self.evidence.question} {self.evidence.text}")
        measured = (each for each in self._mentions if each.quantity.unit and each.quantity.value)
        return next(
            (e for e in measured if Fraction(amount.value, e.quantity.value) in sizes), None
        )

    def unused_years(self, used: Sequence[NumberInText]) -> list[str]:
        """Return the years that the question and a table both name, but no number in `used` has.

        The result is empty unless each number in `used` is a table cell of a known year.
        """
        if not used or not all(each.cell and each.years for each in used):
            return []
        covered = {year for each in used for year in each.years}
        return sorted(self._years_of_cells & terms_of(self.evidence.question) - covered)

    def _other_year(self, found: Found) -> tuple[str, ...]:
        """Return a warning, in a tuple, if the question asks about a year missing from the text.

        Otherwise return (). This applies only if the number that was `found` is itself labelled
        with a year.
        """
        asked = years_in(terms_of(self.evidence.question))
        absent = sorted(year for year in asked if year not in self.evidence.text)
        return (f"the text does not mention {absent[0]}",) if absent and found.mention.years else ()


def factors_of(equation: Equation) -> set[str]:
    """Return the terms that an equation multiplies, divides by, or uses as an exponent.

    Each is given by its key in `equation.terms`. For `a + b * c`, they are the keys of b and c.
    """
    found: list[ast.expr] = []
    for node in ast.walk(equation.tree):
        if isinstance(node, ast.BinOp) and not isinstance(node.op, ast.Add | ast.Sub):
            found += [node.left, node.right] if isinstance(node.op, ast.Mult) else [node.right]
    return {node.id for node in found if isinstance(node, ast.Name)}


def _formal_numbers(equation: Equation, others: Mapping[str, Equation]) -> Iterator[str]:
    """Yield the keys of a formula's standard constants, which need not appear in the documents.

    They are the divisor of an average, the 100 of a percentage, the 1 of `1 + rate`, and the
    decimal places of `round`. The keys are those of `equation.terms`. `others` holds the model's
    other formulas by normalised name.
    """
    values = {key: e.value for key, e in equation.terms.items() if isinstance(e, Amount)}
    has_a_ratio = False
    for node in ast.walk(equation.tree):
        match node:
            case ast.BinOp(left, ast.Div(), right):
                has_a_ratio = True
                count = _count_of_terms(left, equation, others)
                if isinstance(right, ast.Name) and count > 1 and values.get(right.id) == count:
                    yield right.id
            case ast.Call(ast.Name("round_"), [_, ast.Name(places)]):
                yield places
    factors = factors_of(equation)
    for key, value in values.items():
        is_percent = value == 100 and key in factors and (has_a_ratio or bool(equation.names))
        if is_percent or (value in (0, 1) and (has_a_ratio or equation.names)):
            yield key


def _count_of_terms(node: ast.expr, equation: Equation, others: Mapping[str, Equation]) -> int:
    """Return how many values an expression adds together: 3 for `a + b + c`, or 1 if not a sum.

    If the expression is just a name, its formula in `others` is counted instead.
    """
    match node:
        case ast.Name(key) if isinstance(term := equation.terms[key], Name):
            named = others.get(key_of(term.text))
            return _count_of_terms(named.tree, named, {}) if named else 1
        case ast.UnaryOp(ast.USub(), operand):
            return _count_of_terms(operand, equation, others)
        case ast.BinOp(left, ast.Add(), right):
            return sum(_count_of_terms(each, equation, {}) for each in (left, right))
        case ast.Call(ast.Name("sum_"), arguments):
            return len(arguments)
    return 1


def _cited(name: str, written: str, found: Found) -> WorksheetLine:
    """Return the equation `name = number` for a number `found` in a document, with its source.

    `written` is the model's own text, which is quoted in a remark if the number was corrected.
    """
    equation = constant(name, shown(found.amount), found.amount)
    remark = f"corrected: the model copied {written}" if found.is_corrected else None
    return WorksheetLine(
        equation, (found.mention.source,), remark, tuple(_unclear(found)), mentions=(found.mention,)
    )


def _unclear(found: Found) -> list[str]:
    """Return a list with one warning if the "." in a number is ambiguous, or else an empty list.

    For example, 8.400 in a document may mean 8.4 or 8400.
    """
    is_unclear = found.mention.is_ambiguous and found.mention.quantity.unscaled.denominator > 1
    return [f"the point in {shown(found.amount)} may separate thousands"] if is_unclear else []
