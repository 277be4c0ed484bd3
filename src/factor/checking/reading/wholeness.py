"""Finds the equations that were only partly parsed, which earn neither credit nor blame.

An equation is fully parsed if its clause leaves nothing over that could belong to it: no operator,
no unit that changes its numbers, and no words that lead on to another quantity.
"""

import re
from collections.abc import Sequence

from factor.checking.reading.amounts import SPACE, UNIT
from factor.checking.reading.claims import Claim
from factor.checking.reading.equations import equations_in
from factor.checking.reading.formulas import KEY, has_names
from factor.checking.reading.markup import FILL
from factor.checking.reading.stance import Stances
from factor.checking.reading.units import measure_of, unit_named
from factor.checking.reading.wording import JOINS_CLAUSES
from factor.tasks.tree import postorder

_NEAR = 200  # characters
_CLAUSE_ENDS = re.compile(
    rf"[;\n=→]|[.!?:,](?![\d,])|\b(?:{JOINS_CLAUSES}|gives|get|is)\b", re.IGNORECASE
)
_LOOSE_OPERATOR = re.compile(rf"[+*^×÷]|\w{SPACE}+[-/]{SPACE}+\w.*\($")
_TAKES_A_SUM = re.compile(
    r"(?:\d:|\d[,.]|\w\(|[\^√_{}\\|!]|\b(?:than|sqrt|squared)"
    r"|(?:\d|half|thirds?|quarters?|percent|%)(?: [a-z]+){0,2} (?:of|at)) ?\Z(?<![:,.] )"
)
_GOES_ON = re.compile(r":\d|\.\.|(?: and|,)? (?:a half|\d+/\d)| or \d+(?! ?[-+*/\d])")
# "2 below her" and "2 short of Jade" give a difference, and not a value.
_LEADS_TO_A_QUANTITY = re.compile(
    rf"(?:{SPACE}++(?!(?:{JOINS_CLAUSES}|for|in|\w+ing|means|after)\b)[a-z]++){{1,4}}?{SPACE}++"
    rf"(?:\d|{KEY}|(?:her|hers|him|his|them|that|it)(?! [a-z]{{4}})\b(?<!of them))"
    rf"|(?: [a-z]++)? (?:above|below|behind|ahead|under|short|extra|additional|higher|lower)\b"
)
_UNIT_WORDS = re.compile(rf"(?<=[\d%)]){UNIT}", re.IGNORECASE)
# After a number, these words change what it is.
_SCALES = re.compile(
    r"\b(?:dozen|pair|half|hundred|thousand|[mb]illion|cent|penn(?:y|ie)|quarter|dime|nickel|squared"
    r"|cubed|percent|more|less|fewer|st|nd|rd|th|[ap]m|o'clock)s?\b",
    re.IGNORECASE,
)
_SHARE_OF = re.compile(
    rf"(?:[/.]\d+|%|/ \d+\)*|\)){SPACE}?(?:[a-z]+ )?(?:of|as|the)\b(?!{SPACE}*+[\d(.])(?=.*=)"
    r"|\d-[a-z]"
)
_LEAVES_A_REST = re.compile(r"remainder|left over|\d ?[Rr] ?\d")
_DENIED = re.compile(r"\b(?:not true|false|incorrect|wrong|impossible|contradict\w+)\b")
_SENTENCE_ENDS = re.compile(r"[.!?](?!\d)|\n")
_OWN_CLAUSE = re.compile(r".*(?:, | then )", re.DOTALL)
_YEARS = range(1900, 2100)


def mark_partial(plain: str, text: str, claims: Sequence[Claim]) -> None:
    """Flag the sides of numeric equations that were only partly parsed, so they are not judged.

    An equation that follows an if-clause is flagged as "conditional" instead. `plain` is the reply
    with its units, and `text` is the same with bare numbers.
    """
    end = 0
    for sides in equations_in(text, claims):
        first, last = sides[0], sides[-1]
        since, end = max(end, first.start - _NEAR), last.end
        if len(sides) == 1 or all(each.form == "notation" for each in sides[:2]):
            if len(sides) > 1 and _are_labels(first, sides[1]):
                first.mark_partial()
            continue
        after = text[last.end : last.end + _NEAR]
        _assert_if_conditional(text, sides)
        if _begins_earlier(text, since, first.start) or _are_labels(first, sides[1]):
            first.mark_partial()
        if _goes_on(last, after):
            last.mark_partial()
        if _words_may_explain(plain, sides, after):
            for each in sides:
                each.mark_partial()


def _assert_if_conditional(text: str, sides: list[Claim]) -> None:
    """Mark an equation that follows an if-clause as "conditional", so that it is still checked.

    In "If she buys 3, she pays 3 * 4 = 12", the arithmetic can be checked whatever she buys.
    """
    first, last = sides[0], sides[-1]
    if first.stance != "supposed" or any(e.tree is None or has_names(e.tree) for e in sides):
        return
    lead = text[max(0, first.start - _NEAR) : first.start]
    clause_start = first.start - len(_OWN_CLAUSE.sub("", lead))
    clause = text[clause_start : last.end + _NEAR]
    clause = (
        clause[: last.end - clause_start]
        + re.split(r"[,.\n]", clause[last.end - clause_start :])[0]
    )
    if clause_start > first.start - len(lead) and last.is_signed:
        stances = Stances(clause)
        if all(stances.at(each.start - clause_start) == "asserted" for each in sides):
            for each in sides:
                each.stance = "conditional"


def _begins_earlier(text: str, since: int, start: int) -> bool:
    """Return whether the formula parsed at offset `start` may really begin earlier.

    An example is `2 * 8` in `hats (10) + caps (2 * 8)`. `since` is the offset to look back to.
    """
    clause = _CLAUSE_ENDS.split(text[since:start].replace(FILL, ""))[-1]
    lead = text[max(0, start - 40) : start].replace(FILL, "")
    return bool(_LOOSE_OPERATOR.search(clause) or _TAKES_A_SUM.search(lead))


def _are_labels(first: Claim, second: Claim) -> bool:
    """Return whether an equation uses years as labels for values: `2015 - 2014 = 31 - 27`."""
    if first.tree is None or second.tree is None or first.is_value or second.is_value:
        return False
    return all(each.head in _YEARS for each in postorder(first.tree) if not each.args)


def _goes_on(last: Claim, after: str) -> bool:
    """Return whether the text `after` an equation's last side may continue that side's formula."""
    clause = _CLAUSE_ENDS.split(after, maxsplit=1)[0].partition("(")[0]
    is_compared = not last.is_signed and _LEADS_TO_A_QUANTITY.match(after)
    return bool(is_compared or _GOES_ON.match(after) or re.search(r"[+*^×÷]", clause))


def _words_may_explain(plain: str, sides: list[Claim], after: str) -> bool:
    """Return whether words that the parser skipped may change what an equation means.

    They may deny it, mention a remainder, convert units, or scale a number, as "dozen" does.
    `after` is the text that follows the equation.
    """
    start, end = sides[0].start, sides[-1].end
    rest = _SENTENCE_ENDS.split(after, maxsplit=1)[0]
    written = plain[start:end]
    if _DENIED.search(rest) and sides[-1].stance != "withdrawn":
        return True
    if re.search(r"[/÷]|div", written) and _LEAVES_A_REST.search(plain, start, end + 40):
        return True
    if sides[0].form == "phrase":
        start = sides[0].end
    found = _UNIT_WORDS.finditer(plain, start, min(len(plain), end + _NEAR))
    words = " ".join(each[0] for each in found if each.start() <= end)
    if not words:
        return False
    units = {unit for word in re.findall(r"\b(?!in\b)\w+", words) if (unit := unit_named(word))}
    converts = len(set(map(measure_of, units))) < len(units)
    return bool(converts or _SCALES.search(words) or _SHARE_OF.search(plain[start:end]))
