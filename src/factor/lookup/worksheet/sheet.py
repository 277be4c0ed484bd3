"""This module parses and solves a worksheet: a model's reply of `name = ...` lines.

The result is the line called `answer`, or else the last line.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from factor.lookup.status import Computed, Reading
from factor.lookup.words import key_of
from factor.lookup.worksheet.finding import readings_of_number
from factor.lookup.worksheet.formulas import Equation, Name, constant, read_formula, right_side
from factor.lookup.worksheet.lines import LineChecker, UnaskedFilter, WorksheetLine, factors_of
from factor.lookup.worksheet.queries import NotFound
from factor.lookup.worksheet.solving import Unsolved, solve
from factor.lookup.worksheet.stated import reject_self_reference
from factor.lookup.worksheet.values import BadLine, shown
from factor.records.sources import Source

ANSWER = "answer"
_MOST_LINES = 200
_MOST_RIVALS = 10
_LINE = re.compile(r"[\s*`•-]*(?:\d+[.)] )?(?P<name>[^=<>!]{1,120}?)[\s*`]*=(?!=)(?P<rest>.*)")
_NOT_FOUND = re.compile(r"\W*not[ _]found\b", re.IGNORECASE)
_CLAUSE = re.compile(r"(?i)(?:from|where|and|or|group|order|having|limit|join|when|else|end) (?!=)")
_QUERY = re.compile(r"[\s`(]*select\s", re.IGNORECASE)


class _Entry(NamedTuple):
    """A line as the model wrote it."""

    name: str
    written: str
    checker: LineChecker


class Worksheet:
    """A model's reply of `name = ...` lines, which can be checked, corrected and solved.

    With `has_documents`, a number that is not in the documents may be a factor, such as 12 months,
    but may not be an amount itself.
    """

    def __init__(self, reply: str, checker: LineChecker, *, has_documents: bool) -> None:
        self._checker = checker
        self._has_documents = has_documents
        self._entries: dict[str, list[_Entry]] = {}  # by key; a name may be given several values
        lines = _logical_lines(reply)
        if has_documents and not any(re.match(r"(?i)\W*answer\W*=", line) for line in lines):
            lines = [re.sub(r"(?i)^(\W*answer\W*?):", r"\1 =", line) for line in lines]
        self._says_not_found = any(map(_NOT_FOUND.match, lines))
        self._has_prose = not all(map(_LINE.fullmatch, lines))
        for entry in _entries_in(lines, checker):
            if entry not in (given := self._entries.setdefault(key_of(entry.name), [])):
                given.append(entry)

    def written_for(self, name: str) -> str | None:
        """Return the right-hand side that the model wrote for `name`, or None if it wrote none."""
        entries = self._entries.get(key_of(name))
        return entries[0].written if entries else None

    def rewrite(self, name: str, reply: str, checker: LineChecker) -> None:
        """Replace the model's equation for `name` with the one in its new `reply`.

        The reply answers the follow-up prompt `name =`. It may be just a right-hand side, or the
        whole list of equations again.
        """
        lines = _logical_lines(reply if _is_a_line(reply) else f"{name} = {reply.strip()}")
        given = [each for each in _entries_in(lines, checker) if key_of(each.name) == key_of(name)]
        # A query that was sent back stays as a rival, since its filter may have been the right one.
        queries = [e for e in self._entries.get(key_of(name), ()) if _QUERY.match(e.written)]
        written = _written(name, reply)
        is_another_line = _is_a_line(reply) and key_of(written) in self._entries
        own = given[:1] or [_Entry(name, "" if is_another_line else written, checker)]
        self._entries[key_of(name)] = own + queries

    def readings(self) -> list[Reading]:
        """Check and solve the model's equations, and return the answer, then any alternatives.

        An alternative answer arises when one quantity has a second possible value. Raise `NotFound`
        if the documents lack the answer. Raise `Unsolved` if the equations are faulty; it names the
        line to ask the model for again, if there is one.
        """
        if self._says_not_found and ANSWER not in self._entries:
            raise NotFound("the model found no answer in the text")
        if not self._entries:
            raise Unsolved("the reply holds no line of the form `name = ...`")
        goal = ANSWER if ANSWER in self._entries else list(self._entries)[-1]
        formulas = self._formulas()
        ends_in_a_result = len(self._entries) == 1 or (goal in formulas and formulas[goal].names)
        if self._has_documents and goal != ANSWER and (self._has_prose or not ends_in_a_result):
            raise Unsolved("The line for the answer is missing.", ANSWER)
        lines = self._needed(goal, {}, formulas)
        readings = [self._reading(goal, lines)]
        for key, rival in list(self._rivals(lines, formulas))[:_MOST_RIVALS]:
            with suppress(Unsolved, NotFound):
                readings.append(self._reading(goal, self._needed(goal, {key: rival}, formulas)))
        return readings

    def _formulas(self) -> dict[str, Equation]:
        """Parse the model's `name = ...` lines, and return the equations by normalised name.

        Lines that do not parse as a formula are left out.
        """
        formulas = {}
        for key, (entry, *_) in self._entries.items():
            with suppress(BadLine):
                formulas[key] = self._formula(entry)
        return formulas

    def _formula(self, entry: _Entry) -> Equation:
        """Parse one of the model's `name = ...` lines into an equation, or raise `BadLine`.

        The formula may use the names that the model's other lines define.
        """
        names = [entries[0].name for entries in self._entries.values()]
        return read_formula(entry.name, entry.written, names)

    def _needed(
        self, goal: str, chosen: Mapping[str, WorksheetLine], formulas: Mapping[str, Equation]
    ) -> dict[str, WorksheetLine]:
        """Return the model's equation for `goal` and all those it depends on, each checked.

        They are keyed by normalised name. A line in `chosen` replaces the model's line of that
        name. Raise `Unsolved` if a line is missing or fails its check.
        """
        lines: dict[str, WorksheetLine] = {}
        pending = [goal]
        while pending:
            if (key := pending.pop()) in lines:
                continue
            entry = self._entries[key][0]
            try:
                lines[key] = chosen.get(key) or self._checked(entry, formulas)
            except BadLine as error:
                raise Unsolved(str(error), entry.name) from None
            for name in reversed(lines[key].equation.names):
                if key_of(name) not in self._entries:
                    raise Unsolved(f"{name} has no equation.", name)
                pending.append(key_of(name))
        return lines

    def _checked(self, entry: _Entry, formulas: Mapping[str, Equation]) -> WorksheetLine:
        """Check one of the model's `name = ...` lines against the text, and add its sources.

        The right-hand side may be a SQL query, a number, yes or no, a quotation or a formula. Raise
        `BadLine` if the check fails, or `NotFound` if the text lacks the value.
        """
        name, written, checker = entry
        if _NOT_FOUND.match(written):
            wanted = "answer" if key_of(name) == ANSWER else name
            raise NotFound(f"the model found no {wanted} in the text")
        if _QUERY.match(written):
            return checker.query(name, written)
        if readings_of_number(written):
            may_assume = not self._has_documents or _is_only_a_factor(name, written, formulas)
            return checker.number(name, written, may_assume=may_assume)
        if key_of(name) == ANSWER and key_of(written) not in self._entries:
            if key_of(written) in ("yes", "no"):
                return self._judgement(name, key_of(written) == "yes", formulas)
            if line := checker.quotation(name, written):
                return line
        equation = self._formula(entry)
        for other in equation.names:
            reject_self_reference(other, equation)
        return checker.formula(equation, formulas)

    def _judgement(self, name: str, holds: bool, formulas: Mapping[str, Equation]) -> WorksheetLine:
        """Return the equation `name = yes` or `name = no` for an answer the model only stated.

        `holds` is True for yes. The result cites the sources of the model's other equations, and
        carries a warning that the answer was not computed.
        """
        sources: list[Source] = []
        for key, (entry, *_) in self._entries.items():
            with suppress(BadLine, NotFound):
                sources += self._checked(entry, formulas).sources if key != ANSWER else ()
        caveat = "the yes or no is the model's own, and was not computed"
        return WorksheetLine(constant(name, shown(holds), holds), tuple(sources), caveats=(caveat,))

    def _rivals(
        self, lines: Mapping[str, WorksheetLine], formulas: Mapping[str, Equation]
    ) -> Iterator[tuple[str, WorksheetLine]]:
        """Yield (name, alternative equation) wherever a quantity in `lines` has another value.

        An alternative is a second equation that the model wrote for the same name, or another
        matching number in the text. The names are normalised.
        """
        for key, line in lines.items():
            for entry in self._entries[key][1:]:
                try:
                    yield key, self._checked(entry, formulas)
                except UnaskedFilter as error:
                    yield key, error.line
                except (BadLine, NotFound):
                    continue
            yield from ((key, rival) for rival in line.rivals)

    def _reading(self, goal: str, lines: Mapping[str, WorksheetLine]) -> Reading:
        """Solve the equations in `lines`, and return the value of the quantity `goal`.

        The result also has its sources, warnings and calculation steps. Raise `Unsolved` if no
        equation uses anything from the text.
        """
        values = solve({key: line.equation for key, line in lines.items()})
        sources = tuple(dict.fromkeys(s for line in lines.values() for s in line.sources))
        evidence = self._checker.evidence
        citing = [line for line in lines.values() if _cites_a_text(line, evidence.question)]
        if not (citing if self._has_documents else sources):
            fault = "Work it out from numbers or words that are in the text."
            raise Unsolved(fault, lines[goal].equation.name)
        caveats = [caveat for line in lines.values() for caveat in line.caveats]
        if not (evidence.is_whole or all(line.is_query for line in citing)):
            caveats.insert(0, evidence.coverage)
        mentions = [each for line in lines.values() for each in line.mentions]
        if any(e.is_unscaled_cell for e in mentions) and any(e.quantity.scale for e in mentions):
            caveats.append("one number is in thousands or more, and a table gives another no scale")
        if unused := self._checker.unused_years(mentions):
            caveats.append(f"the question names {unused[0]}, but no number of that year is used")
        texts = {key: shown(values[key], is_rounded=self._has_documents) for key in lines}
        written = [key for key in self._entries if key in lines and key != goal]
        computed = tuple(
            Computed(line.equation.name, line.equation.text, texts[key], line.sources, line.remark)
            for key, line in ((key, lines[key]) for key in (*written, goal))
        )
        return Reading(texts[goal], sources, tuple(dict.fromkeys(caveats)), computed)


def _cites_a_text(line: WorksheetLine, question: str) -> bool:
    """Return whether an equation cites any source in the text other than the question itself."""
    return any(source.text != question for source in line.sources)


def _logical_lines(reply: str) -> list[str]:
    """Split a reply into lines, dropping code fences and comments, and joining continued lines."""
    lines: list[str] = []
    for line in reply.splitlines()[:_MOST_LINES]:
        line = re.split(r"(?:^|\s)(?:#|-- [^\W\d])", re.sub(r"```\w*", "", line[:2_000]))[0].strip()
        if line and lines and _goes_on(lines[-1], line):
            lines[-1] = f"{lines[-1]} {line}"[:4_000]
        elif line:
            lines.append(line)
    return lines


def _is_a_line(reply: str) -> bool:
    """Return whether a reply begins with a whole `name = ...` line, not just a right-hand side."""
    return not _QUERY.match(reply) and _LINE.match(reply.strip("` \n")) is not None


def _goes_on(above: str, line: str) -> bool:
    """Return whether `line` continues the unfinished formula or SQL query on the line `above`."""
    found = _LINE.fullmatch(above)
    if found is None:
        return False
    is_a_clause = _QUERY.match(found["rest"]) and _CLAUSE.match(line)
    if is_a_clause or (_QUERY.match(line) and not found["rest"]):
        return True
    is_open = above.count("(") > above.count(")") or re.search(r"(?:[=+/,-]|[^*]\*)$", above)
    return not _LINE.fullmatch(line) and bool(is_open or re.match(r"[-+*/] ?[\w(]", line))


def _entries_in(lines: Iterable[str], checker: LineChecker) -> Iterator[_Entry]:
    """Yield the name and right-hand side of each `name = ...` line in a model's reply.

    Other lines are skipped. Each entry carries `checker`, with which it can be checked later.
    """
    for line in lines:
        found = None if _QUERY.match(line) else _LINE.fullmatch(line)
        if found and re.search(r"[^\W\d_]", found["name"]):
            yield _Entry(found["name"], _written(found["name"], found["rest"]), checker)


def _written(name: str, rest: str) -> str:
    """Return the formula or SQL query in `rest`, the text that a model wrote after `name =`.

    Extras are removed, such as backticks, a formula's comment or the brackets around a query.
    """
    if not _QUERY.match(rest):
        return right_side(name, rest)
    query = rest.strip().partition("\n")[0].strip(" `;")
    return query[1:].removesuffix(")") if query.startswith("(") else query


def _is_only_a_factor(name: str, written: str, formulas: Mapping[str, Equation]) -> bool:
    """Return whether `name` is a whole number that `formulas` use only to multiply or divide.

    An example is `months = 12`, where `written` is "12". Use as an exponent counts too. A name that
    contains a digit never counts.
    """
    uses = [
        key in factors_of(equation)
        for equation in formulas.values()
        for key, term in equation.terms.items()
        if isinstance(term, Name) and key_of(term.text) == key_of(name)
    ]
    return bool(uses) and all(uses) and written.isdecimal() and not re.search(r"\d", name)
