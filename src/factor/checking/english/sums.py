"""Finds the sums in English prose, with their units, and says whether each is true.

A sum is judged only if all of it was read, and nothing round it, such as a variable or a change of
units, could alter its meaning. It is then given every reading that would make it true.
"""

import re
from collections.abc import Iterator
from fractions import Fraction
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from factor.checking.answers.units import measure_of, unit_named
from factor.errors import FactorError, excerpt
from factor.records import Verdict
from factor.tasks.families.arithmetic import ArithmeticTask, calculate
from factor.tasks.numbers import NUMBER, Number, is_decimal, show_number, simplest
from factor.tasks.tree import Expr, fold, postorder

_SIGNS = {
    "*": r"[×·⋅∗]|\\times|\\cdot|\bmultiplied by\b|(?<=[\d)%]) ?[xX] ?(?=[\d(.])"
    r"|(?<=[\d)])(?=\([\d.])"
    r"|(?<= )(?:[xX]|times)(?= [\d(.])|(?<=%) of(?= [\d(])|(?<=/\d) of(?= [\d(])",
    "/": r"÷|\\div|\bdivided by\b",
    "+": r"\bplus\b",
    "-": r"\bminus\b",
    "=": r"\bequals\b|\bis equal to\b",
    "≈": r"\\approx|= ?~",
    "": r"[$£€¥₹]",
}
_SIGN_OF = [(re.compile(pattern), sign) for sign, pattern in _SIGNS.items()]
_SPACED_THOUSANDS = re.compile(r"(?<=\d) (?=\d{3}(?![\d/]))")
_NOT_UNITS = "and|or|so|then|is|are|was|were|be|which|that|because|since|if|but|thus|has|have|than"
_UNIT = rf"(?:(?: ?/ ?| |-(?=[a-z]{{3}}))?(?!(?:{_NOT_UNITS})\b)[A-Za-z][A-Za-z']*+){{0,5}}+"
_OPERAND = rf"(?:[-(\[] ?)*+(?:\d+ \d+/\d+|{NUMBER}|\.\d+)(?: ?%)?{_UNIT}(?: ?[)\]]{_UNIT})*+"
_SIDE = re.compile(rf"{_OPERAND}(?: ?[-+*/] ?{_OPERAND})*+")
_CHAIN = re.compile(rf"(?<![\d.,])(?>{_SIDE.pattern})(?: ?[=≈] ?(?>{_SIDE.pattern}))*")
_UNIT_WORDS = re.compile(r"(?: ?/ ?|-)?([A-Za-z][A-Za-z']*)")
_MIXED = re.compile(r"(?<![\d./])(\d+) (\d+/\d+)")
_TIGHT_FRACTION = re.compile(r"(?<![\d.])\d+/\d+(?![\d.])")
_CUT_BEFORE = re.compile(
    r"(?:[-+*/^√%)\]#!|_{}\\]|\d[:,.]?|\b[b-z]|\b(?:by|than|twice|half|double|sqrt|mod|squared)"
    r"|(?:\d|half|thirds?|quarters?|percent)(?: [a-z]+){0,2} (?:of|at)) ?$|[A-Za-z]$"
)
_CUT_AFTER = re.compile(r" ?(?:[-+*/^!²³(_{\\]|:\d|[\d…]|\.\.)|(?: and|,)? (?:a half|\d+/\d)")
_LEAVES_A_REST = re.compile(r"remainder|left over|\d ?[Rr] ?\d|\b[ap]\.?m\b|o'clock", re.IGNORECASE)
_SCALES = "dozen pair half hundred thousand million billion cent penny pennie quarter dime nickel"
_UNSURE_UNITS = {*_SCALES.split(), "squared", "cubed", "percent", "time", "more", "les", "fewer"}
_UNSURE_UNITS |= {"st", "nd", "rd", "th"}
_CLAUSE_ENDS = re.compile(
    r"[:;]|, |\b(?:so|and|then|since|because|but|thus|therefore|which)\b", re.I
)
_BEGINS_A_CLAUSE = re.compile(
    r"(?:^|[:;,(]|\b(?:so|and|then|since|because|but|thus|therefore|that|now|first|next)) ?$", re.I
)
_IN_WORDS = [
    (re.compile(pattern, re.IGNORECASE), sum_)
    for pattern, sum_ in (
        (rf"\bhalf of ({NUMBER})(?= is| =)", r"\1 / 2"),
        (rf"\b(?:twice|double) ({NUMBER})(?= is| =)", r"2 * \1"),
        (rf"\bthe sum of ({NUMBER}) and ({NUMBER})(?= is| =)", r"\1 + \2"),
        (rf"\bthe product of ({NUMBER}) and ({NUMBER})(?= is| =)", r"\1 * \2"),
    )
]
# "Is" equates only a bare sum and a number: "3 - 2 is 1 more than…" says something else.
_IS = re.compile(
    r"(?<![\d.,])((?>[-(]*+[\d.,]++%?\)*+)(?: ?[-+*/] ?(?>[-(]*+[\d.,]++%?\)*+)){1,30}+) "
    r"(?:is|gives(?: us)?|makes|comes to) (?=-?\d)"
    r"(?![\d.,/]++%? (?:more|less|fewer|times|of|greater))"
)
_RANGE = re.compile(r"(\d+)-(\d+)(?: [A-Za-z ]+)?")
_BEFORE_A_RANGE = re.compile(
    r"\b(?:from|between|open|(?:page|age|day|hour|year|week|month)s?) $", re.I
)
_ROUNDS = re.compile(
    r"\b(?:round|approx|about|roughly|nearest|whole|full|floor|ceil|integer|at (?:least|most))|//",
    re.I,
)
_LONGEST_SIDE = 2_000
_notation = ArithmeticTask.notation


class Equality(NamedTuple):
    verdict: Verdict  # valid, miscalculated or unread
    note: str | None = None
    expected: str | None = None


def with_signs(sentence: str) -> str:
    """With one sign for each operation, and no currency."""
    sentence = _SPACED_THOUSANDS.sub(",", sentence)
    for pattern, sign in _SIGN_OF:
        sentence = pattern.sub(sign and f" {sign} ", sentence)
    return " ".join(sentence.split())


def equalities(sentence: str) -> Iterator[Equality]:
    """One for each sign of equality that has a number on one side and an operation near."""
    text = _with_equals_for_is(with_signs(sentence))
    may_round = _ROUNDS.search(text) is not None
    read = 0
    for chain in _CHAIN.finditer(text):
        sides = [each.strip() for each in re.split("[=≈]", chain[0])]
        is_cut_before, is_cut_after = (
            _is_cut_before(text, chain, sides[0]),
            _is_cut_after(text, chain),
        )
        leaves_a_rest = bool(_LEAVES_A_REST.search(text, chain.start(), chain.end() + 40))
        is_rough = "≈" in chain[0]
        for at, (left, right) in enumerate(pairwise(sides)):
            is_cut = (is_cut_before and at == 0) or (is_cut_after and at == len(sides) - 2)
            read += 1
            yield _equality(left, right, is_rough, may_round, is_cut or leaves_a_rest)
    if not read and re.search(r"\d[^=]{0,60}=|=.{0,60}\d", text) and re.search(r"[-+*/^]", text):
        yield Equality("unread")


def _with_equals_for_is(text: str) -> str:
    def equated(found: re.Match[str]) -> str:
        is_subject = _BEGINS_A_CLAUSE.search(
            found.string[max(0, found.start() - 12) : found.start()]
        )
        is_sum = not re.fullmatch(
            r"\d+[-/]\d+", found[1]
        )  # "1/2 is 30" says what a half stands for
        return f"{found[1]} = " if is_subject and is_sum else found[0]

    for pattern, sum_ in _IN_WORDS:
        text = pattern.sub(sum_, text)
    return _IS.sub(equated, text)


def _is_cut_before(text: str, chain: re.Match[str], first: str) -> bool:
    """Whether the sum may begin before what was read of it, as in `hats (10) + caps (2 * 8)`."""
    before = text[max(0, chain.start() - 200) : chain.start()]
    clause = _CLAUSE_ENDS.split(before.rpartition("=")[2])[-1]
    follows_a_sum = re.search(r"= ?-?[\d.]+, $", before[-40:])
    if (_CUT_BEFORE.search(before[-40:]) and not follows_a_sum) or re.search(
        r"[+*^]| [-/] |\w\($", clause
    ):
        return True
    span = _RANGE.fullmatch(first[:40])
    is_rising = span is not None and int(span[1]) < int(span[2]) and "= -" not in chain[0]
    is_range = is_rising or (span and _BEFORE_A_RANGE.search(before[-12:]))
    return bool(is_range) or (chain.start() > 0 and chain[0].startswith("- "))


def _is_cut_after(text: str, chain: re.Match[str]) -> bool:
    clause = _CLAUSE_ENDS.split(text[chain.end() : chain.end() + 200])[0]
    return bool(_CUT_AFTER.match(text, chain.end()) or re.match(r"[^=(]*[+*^]", clause))


def value_of_sum(tree: Expr) -> Number | None:
    try:
        value = fold(tree, lambda leaf: leaf, calculate)
    except FactorError:
        return None
    return None if isinstance(value, str) else value


def rounds_to(exact: Number, written: Number) -> bool:
    """Whether `written` is the value, rounded or cut off at the last place that it shows."""
    if exact == written or not is_decimal(written):
        return exact == written
    places = len(show_number(written).partition(".")[2])
    # A calculator's digits past the twelfth are noise.
    size, error = abs(Fraction(exact)), abs(Fraction(exact - written))
    return error < max(Fraction(1, 10**places), size / 10**12)


def _is_to_its_places(exact: Number, written: Number) -> bool:
    """As `rounds_to`, but to a whole number only from a float's noise, and never away."""
    places = len(show_number(written).partition(".")[2])
    error = abs(Fraction(exact - written))
    is_nearest = 2 * error * 10**places <= 1 or abs(Fraction(written)) < abs(Fraction(exact))
    is_noise = error <= abs(Fraction(exact)) / 10**12
    return is_noise or (places > 0 and is_nearest and rounds_to(exact, written))


def carries_on(value: Number, following: Expr) -> bool:
    """`3 + 4 = 7 * 2 = 14` is loosely written, but holds no false sum."""
    first = next(postorder(following)).head
    return bool(following.args) and not isinstance(first, str) and rounds_to(value, first)


def shown(value: Number) -> str:
    rounded = simplest(round(Fraction(value), 4))
    return show_number(value) if is_decimal(value) else f"about {show_number(rounded)}"


@lru_cache(maxsize=256)
def _equality(
    left: str, right: str, is_rough: bool, may_round: bool, is_doubtful: bool
) -> Equality:
    lefts, rights = _readings(left), _readings(right)
    if not lefts or not rights:
        return Equality("unread")
    (tree, value), written = lefts[0], rights[0][1]
    # `1 hour = 60 minutes` and `1/2 = 30 miles` say what something stands for.
    is_share = _TIGHT_FRACTION.fullmatch(left) and (rights[0][0].args or value < 1 <= written)
    is_share = is_share and "%" not in right
    if is_doubtful or not tree.args or is_share or _words_may_explain(f"{left} = {right}"):
        return Equality("unread")
    has_percent = "%" in left + right or "percent" in right
    # Things come whole: `10 / 3 = 4 boxes`. Of a bare `7 / 2 = 4`, nothing says so.
    may_round = may_round or is_rough or bool(re.search(r"[A-Za-z%]", right))
    for _, a in lefts:
        for following, b in rights:
            is_close = is_rough and 10 * abs(Fraction(a - b)) <= abs(Fraction(b))
            is_percent = has_percent and rounds_to(100 * a, b)
            is_rounded = rounds_to(a, b) if may_round else _is_to_its_places(a, b)
            if is_rounded or carries_on(a, following) or is_close or is_percent:
                return Equality("valid")
    sum_ = excerpt(_notation.show(tree))
    return Equality(
        "miscalculated",
        f"{sum_} is {excerpt(shown(value))}, not {excerpt(shown(written))}",
        f"{sum_} = {excerpt(shown(value))}",
    )


def _readings(side: str) -> list[tuple[Expr, Number]]:
    """The likeliest first. `6 / 1/2` may divide by a half, and `50 + 10%` may add a tenth of 50."""
    if len(side) > _LONGEST_SIDE:
        return []
    text = _UNIT_WORDS.sub(" ", side).replace("[", "(").replace("]", ")")
    text = re.sub(r"(?<!\d)\.(?=\d)", "0.", _MIXED.sub(r"(\1+\2)", text)).strip()
    unclosed = text.count("(") - text.count(")")
    text = text[unclosed:] if text.startswith("(" * unclosed) and unclosed > 0 else text
    text = text[:unclosed] if text.endswith(")" * -unclosed) and unclosed < 0 else text
    texts = [text, _TIGHT_FRACTION.sub(r"(\g<0>)", text)]
    if "%" in text:
        shares = [re.sub(rf"({NUMBER}) ?%", r"(\1/100)", each) for each in texts]
        raised = re.sub(rf"([-+]) ?({NUMBER}) ?%$", r"*(1\1\2/100)", text)
        texts = [*shares, text.replace("%", ""), raised]
    readings = []
    for each in dict.fromkeys(texts):
        try:
            tree = _notation.parse(each)
        except FactorError:
            continue
        if (value := value_of_sum(tree)) is not None:
            readings.append((tree, value))
    return readings


def _words_may_explain(text: str) -> bool:
    """Words were passed over as units. These may be more than that."""
    words = {each.lower() for each in _UNIT_WORDS.findall(text)}
    has_variable = any(len(each) == 1 for each in words - {"a"}) or re.search(
        r"\d ?A\b|\da\b", text
    )
    # `3/4 of the hens` is a product, and `2-year-old` is no 2.
    takes_a_share = re.search(
        r"(?:[/.]\d+|%|/ \d+\)*|\)) ?(?:[a-z]+ )?(?:of|as|the)\b|\d-[a-z]", text
    )
    is_a_share = (
        re.fullmatch(r"\(*\d+\)? ?/ ?\(?\d+\)* [A-Za-z][^=]*=.*", text) and " / " not in text
    )
    units = {unit for each in words if (unit := unit_named(each))}
    converts = len(set(map(measure_of, units))) < len(units)
    is_unsure = {each.removesuffix("s") for each in words} & _UNSURE_UNITS
    return bool(has_variable or takes_a_share or is_a_share or converts or is_unsure)
