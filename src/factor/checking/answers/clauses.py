"""Decides which of the values in one sentence is its answer, and whether the sentence hedges."""

import re
from itertools import pairwise

from factor.checking.answers.forms import Answer, AnswerType, V
from factor.checking.answers.marks import DISOWNS
from factor.checking.reading import wording
from factor.records import Span


def _words(pattern: str) -> re.Pattern[str]:
    """Compile a regular expression that ignores letter case."""
    return re.compile(pattern, re.IGNORECASE)


# "Rent as a share of sales", "as of 2019" and "since 2019" give no reason.
REASON = _words(
    r",? (?:because|since(?! \d{4}\b))|; "
    r"|,? as (?!the (?:final )?(?:result|answer|value)|(?:an? )?(?:%|percent\w*) of |an? \w+ of "
    r"|(?:of|at|compared|well as) )"
)
CONCLUDES = _words(
    r"\b(?:answer|result|final\w*|so|thus|therefore|hence|conclu\w+|altogether|in (?:total|all))\b"
)
_SO = _words(r"[,;]? (?:so|therefore|thus|hence|which (?:means|gives|leaves|makes))\b")
_OF_THE_WHOLE = _words(r"\b(?:value|expression|statement|outcome|output|total|it|we)\b")
_CLOSING_WORDS = re.compile(r"(?:(?:as|is) (?:the|our|my)(?: \w+)? (?:result|answer|value))?\W*")
_IS = _words(
    r"(?:\b(?:is|it's|are|was|were|be|equals)|[=≈:])(?: (?:about|approximately|exactly))?$"
)
_NO_ANSWER = _words(
    r"\b(?:confiden\w+|certain\w*|probab\w+|score|steps|depth|tokens)\W*$"
    r"|(?<!result)(?<!results)(?<!resulting)(?<!value)(?<!total)(?<!answer) (?:of|in)$"
)
_CONDITION = _words(r"\b(?:if|unless|whether|either|suppos\w+|assum\w+)\b")
_REMARK = re.compile(r"\([^()]*\)")
_LEADS_IN = _words(
    r"(?:\W|(?:approx\w*|about|roughly|around|exactly|just|simply|clearly|therefore|thus|then|still"
    r"|equal to|option|choice|letter|the|[a-z] ?=)(?!\w))*+"
)
_SAYS_MORE = _words(r"\b(?:is|are|was|were|has|have|had)\b|\w+ \w+ \w+ \w+")

# These join an answer to a second one, or leave it open.
_ALTERNATIVE = _words(
    r"(?:[^\W\d]+ ?){0,2}?[,(]? ?(?:\b(?:and/)?or\b|\bthough\b|\bbut\b(?= \w))"
    r"(?:,? (?:maybe|possibly|perhaps|even|else|it|is|could|might|be|also|option|choice))*"
    r"|(?:[^\W\d]+ )?(?:to|and|&)|[-,;/|]?|[,(] ?(?:maybe|possibly|perhaps)"
)
_BOUNDED = _words(
    r"(?:\b(?:at (?:least|most)|(?:more|less|fewer|greater|larger|smaller|other) than|up to"
    r"|under|(?<!left )over|between|either|neither|nor|not|never|except|anything but|cannot)"
    r"|n't|[<>≤≥≠±]=?|\\(?:[lg]eq?|neq?|pm))(?: (?:be|equal(?: to)?|exactly|option|choice))*$"
    r"|\b(?:nearly|almost|twice|double|(?:half|third|quarter) of)$"
    r"|(?:\b(?:do|does|did|will) not|n't) (?!is|are)[a-z]+$"
)
_LEAVES_OPEN = _words(
    r" ?(?:\?|\.\.\.|…|\+(?! ?\S)|[,(]? ?(?:or (?:more|less|fewer|so|greater|above|below|not)"
    r"|or higher|at (?:least|most)|(?:with (?:a )?)?remainder|squared|cubed|factorial)\b|r ?\d"
    r"|,? ?(?:give or take|plus or minus|±|\+/-)|(?:more|less|fewer) than \d"
    r"|(?:is|are)(?: not|n't| wrong| incorrect))"
)


def in_sentence(
    form: AnswerType[V], text: str, start: int, end: int, *, is_marked: bool = False
) -> Answer[V] | None:
    """Return the answer that the sentence `text[start:end]` gives, or None if it gives none.

    That is usually its last value before any reason ("because ..."). With `is_marked`, the sentence
    follows a marker such as "Answer:", and its first value is preferred. A hedged answer has the
    value None.
    """
    if simple := form.alone(text, start, end):
        return simple
    mentions = form.mentions(text, start, end)
    if not mentions:
        return None
    if form.in_prose and not (is_marked and _LEADS_IN.fullmatch(text, start, mentions[0].start)):
        start = max(
            (each.start() for each in _SO.finditer(text, start, mentions[-1].start)), default=start
        )
        mentions = [each for each in mentions if each.start >= start]
    if reason := REASON.search(text, mentions[0].end, end):
        before = [each for each in mentions if each.end <= reason.start()]
        is_listed = len(before) < len(mentions) and _joins(text, before[-1], mentions[len(before)])
        found = _in_clause(form, text, (start, reason.start()), before, is_marked)
        if found is not None and (found.is_stated or form.in_prose) and not is_listed:
            return found
    return _in_clause(form, text, (start, end), mentions, is_marked)


def opens_with(text: str, sentence: Span, answer: Answer[V]) -> bool:
    """Return whether a sentence starts with the answer by itself, as in "8, because ...".

    In "8 pegs are red" the number only begins a longer statement, so the result is False.
    """
    rest = re.split(r"[,(:]| - |\b(?:because|since|as)\b", text[answer.end : sentence[1]])[0]
    return bool(_LEADS_IN.fullmatch(text, sentence[0], answer.start)) and not _SAYS_MORE.search(
        rest
    )


def _in_clause(
    form: AnswerType[V], text: str, span: Span, mentions: list[Answer[V]], is_marked: bool
) -> Answer[V] | None:
    """Return which of a clause's values (`mentions`) is its answer, or None if it asserts none.

    A hedged answer has the value None. `is_marked` says that a marker such as "Answer:" comes
    before.
    """
    mentions, span = _without_asides(form, text, span, mentions)
    if _is_conditional(form, text, span, mentions):
        return None
    if DISOWNS.search(text[span[0] : mentions[-1].start].rpartition(",")[2]):
        return None
    chosen = (
        (_first(form, text, span, mentions) if is_marked else None)
        or _last(form, text, span, mentions)
        or form.among_words(text, span, mentions)
    )
    if chosen is None:
        return None
    if form.in_prose and CONCLUDES.search(text, *span):
        chosen = chosen._replace(is_stated=True)
    return chosen._replace(value=None) if _is_hedged(form, text, span, mentions, chosen) else chosen


def _without_asides(
    form: AnswerType[V], text: str, span: Span, mentions: list[Answer[V]]
) -> tuple[list[Answer[V]], Span]:
    """Return the values and the span of a clause, without a closing remark on its answer.

    In both `1 (true)` and `1, not 0`, only the 1 is kept.
    """
    for at, (value, other) in enumerate(pairwise(mentions), 1):
        if value.value is None or not (form.in_prose or at == len(mentions) - 1):
            continue
        gap = wording.bare(text[value.end : other.start])
        said = f"{gap} {text[other.start : other.end]}".lower()
        is_gloss = "(" in gap and ")" not in gap and not re.search(r"\bor\b|maybe|perhaps", gap)
        if not form.in_prose:
            is_gloss = is_gloss and gap[0] == "(" and other.value in (None, value.value)
        closing = text.find(")", other.end, span[1]) if is_gloss else other.end
        is_last = not any(each.start > closing for each in mentions[at:])
        if is_last and (is_gloss or re.match(r"(?:\w+ ?)?(?:,|and) not ", said)):
            return mentions[:at], (span[0], value.end)
    return mentions, span


def _is_conditional(form: AnswerType[V], text: str, span: Span, mentions: list[Answer[V]]) -> bool:
    """Return whether the clause gives its last value only as a supposition.

    "If it is 18" does so. But "If she buys 3, she pays 18" does answer a word problem.
    """
    condition = _CONDITION.search(text, span[0], mentions[-1].start)
    if condition is None or not form.in_prose:
        return condition is not None
    is_closed = "," in text[condition.end() : mentions[-1].start]
    return condition[0].lower() != "if" or not (is_closed or condition.start() > mentions[0].end)


def _first(
    form: AnswerType[V], text: str, span: Span, mentions: list[Answer[V]]
) -> Answer[V] | None:
    """Return the value that directly follows a marker such as "Answer:", or None if none does.

    If that value is only the subject, as in "6 mugs cost $42", the later value is returned.
    """
    first = mentions[0]
    gap = wording.bare(text[first.end : mentions[1].start if len(mentions) > 1 else span[1]])
    if first.value is None or wording.SIGN.fullmatch(gap):
        return None
    if not form.in_prose:
        return first if len(wording.bare(text[span[0] : first.start]).split()) < 3 else None
    if not _LEADS_IN.fullmatch(text, span[0], first.start):
        return None
    if gap.lower().startswith(("if ", "unless ", "assuming ")):
        return first._replace(value=None)
    is_subject = len(mentions) > 1 and re.fullmatch(r"[\w '-]+", gap)  # "6 mugs cost $42"
    later = is_subject and (
        _last(form, text, span, mentions) or form.among_words(text, span, mentions)
    )
    return later or first


def _last(
    form: AnswerType[V], text: str, span: Span, mentions: list[Answer[V]]
) -> Answer[V] | None:
    """Return the clause's last value if the words present it as a result, and otherwise None."""
    last = mentions[-1]
    lead = wording.bare(text[mentions[-2].end if len(mentions) > 1 else span[0] : last.start])
    rest = wording.bare(_REMARK.sub("", text[last.end : span[1]]))
    if last.value is None or "?" in rest:
        return None
    if form.in_prose:
        is_result = _IS.search(lead) and not _SAYS_MORE.search(rest) and "," not in rest
        return last._replace(is_stated=form.is_asked(text, span)) if is_result else None
    if not _CLOSING_WORDS.fullmatch(rest):
        return None
    if len(mentions) == 1 and not any(map(str.isalnum, lead)):
        return last
    if not wording.GIVES_RESULT.search(lead) or _NO_ANSWER.search(lead):
        return None
    return last._replace(is_stated=bool(CONCLUDES.search(lead) or _OF_THE_WHOLE.search(lead)))


def _is_hedged(
    form: AnswerType[V], text: str, span: Span, mentions: list[Answer[V]], chosen: Answer[V]
) -> bool:
    """Return whether the chosen value is qualified, as in "5 or 6", "at least 5" or "5?"."""
    at = next(at for at, each in enumerate(mentions) if each.start == chosen.start)
    neighbours = [(mentions[at - 1], chosen)] if at else []
    neighbours += [(chosen, following) for following in mentions[at + 1 : at + 2]]
    if any(_joins(text, a, b) and not form.is_same(a, b) for a, b in neighbours):
        return True
    lead = wording.bare(text[max(span[0], chosen.start - 40) : chosen.start])
    rest = wording.bare(text[chosen.end : span[1]])
    goes_on = not form.in_prose and wording.GOES_ON.match(rest)
    is_asked = form.in_prose and rest.endswith("?")
    return bool(_BOUNDED.search(lead) or _LEAVES_OPEN.match(rest) or goes_on or is_asked)


def _joins(text: str, one: Answer[V], other: Answer[V]) -> bool:
    """Return whether the text between two values, such as "or", offers them as alternatives."""
    gap = text[one.end : other.start]
    return len(gap) < 80 and _ALTERNATIVE.fullmatch(wording.bare(gap)) is not None
