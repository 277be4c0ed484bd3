"""Compares an answer with a mathematical label. Brackets matter, and so may order."""

import re

from factor.checking.answers.labels import label_quantity, split_unit
from factor.checking.answers.mathematics import are_equal
from factor.checking.answers.question_text import QuestionText
from factor.checking.answers.written import unwrapped, without_text_commands

_LONGEST = 2_000  # characters
_LEAD = re.compile(
    r".*(?:\b(?:is|are|be|equals|gets?|gives|to|so|thus|therefore)\b[:,]?|[a-z]{3}:) ", re.I
)
_REASON = re.compile(r",? (?:because|since|which|where)\b")
_DELIMITER = re.compile(r"\$|\\[()\[\]]|\\left(?![a-z])|\\right(?![a-z])|\\displaystyle")
_COLLECTION = re.compile(r"(\\?[(\[{])(.*?)(\\?[)\]}])", re.DOTALL)
_NAMED = re.compile(r"^(?:[a-zA-Z]|\([a-z, ]+\)) ?(?:=|\\in) ?")
ASKS_FOR_ORDER = re.compile(
    r"\b(?:order|sort|sequence|next|arrang|rank|respective|print|output)", re.I
)
_DENIES = re.compile(r"\b(?:not|if|either|maybe|perhaps)\b|n't|\?", re.IGNORECASE)


def expression_in(sentence: str) -> str | None:
    """Return the mathematical expression in a sentence, without the words that lead up to it.

    Return None if the sentence denies or hedges it, is too long, or holds nothing.
    """
    if len(sentence) > _LONGEST or _DENIES.search(text := _REASON.split(sentence)[0]):
        return None
    lead = _LEAD.match(text)
    return unwrapped(_DELIMITER.sub("", unwrapped(text[lead.end() :] if lead else text))) or None


def is_same_expression(answer: str, label: str, question: QuestionText) -> bool | None:
    """Return whether a mathematical answer equals the label, or None if that cannot be decided."""
    if len(label) > _LONGEST:
        return None
    (answer, unit), (label, wanted) = split_unit(answer), split_unit(expression_in(label) or label)
    if unit and wanted and unit != wanted:
        return False
    answer, label = without_text_commands(answer), without_text_commands(label)
    if _tight(answer) == _tight(label):
        return True
    is_list = len(_items(label)) > 1
    if re.search(r"\bor\b", answer) and not (is_list or re.search(r"\bor\b", label)):
        return None
    answer, label = (re.sub(r",? (?:and|or) ", ", ", each) for each in (answer, label))
    if re.search(r"(?<![\\a-zA-Z{])(?!sqrt)[A-Za-z]{4,}", answer):
        return None  # words, which Math-Verify would take for a product of letters
    is_ordered = is_list and ASKS_FOR_ORDER.search(question.text) is not None
    is_equal = _is_equal(f"({answer})", f"({label})") if is_ordered else _is_equal(answer, label)
    # To repeat what was to be simplified is no answer, however equal it is.
    return None if is_equal and question.quotes(answer) else is_equal


def _is_equal(answer: str, label: str) -> bool | None:
    """Return whether two expressions, tuples, intervals or sets are equal, or None if unknown.

    Math-Verify lets one kind of bracket pass for another, so brackets are compared here.
    """
    wanted = _collection(_NAMED.sub("", label))
    if wanted is None:
        is_set = answer.lstrip("\\").startswith("{") and len(_items(label)) > 1
        return (
            False
            if _collection(answer) and not is_set and "<" not in label
            else _one(answer, label)
        )
    given = _collection(_NAMED.sub("", answer))
    if given is None or given[0] != wanted[0] or len(given[1]) != len(wanted[1]):
        return None if given is None and re.search(r"[<>=]|\\[lg]e", answer) else False
    if wanted[0] == "{}":
        return _one(", ".join(given[1]), ", ".join(wanted[1]))
    verdicts = [_is_equal(*pair) for pair in zip(given[1], wanted[1], strict=True)]
    return False if False in verdicts else None if None in verdicts else True


def _one(answer: str, label: str) -> bool | None:
    """Return whether two expressions are equal as text, as numbers or by Math-Verify.

    Return None if that cannot be decided.
    """
    if _tight(answer) == _tight(label):
        return True
    a, b = label_quantity(answer), label_quantity(label)
    return a == b if a and b and not (a.unit or b.unit) else are_equal(answer, label)


def _collection(text: str) -> tuple[str, list[str]] | None:
    """Return the two brackets and the items of a tuple, interval, list or set; otherwise None."""
    found = _COLLECTION.fullmatch(text.strip())
    items = _items(found[2]) if found else []
    if found is None or not items or (len(items) == 1 and found[1] != "["):
        return None
    return found[1][-1] + found[3][-1], items


def _items(text: str) -> list[str]:
    """Split text at its outermost commas.

    Return an empty list if a bracket closes that never opened, or if brackets nest too deeply.
    """
    items, depth, start = [], 0, 0
    for at, sign in enumerate(text):
        depth += (sign in "([{") - (sign in ")]}")
        if not 0 <= depth < 20:
            return []
        if sign == "," and not depth:
            items.append(text[start:at].strip())
            start = at + 1
    return [*items, text[start:].strip()]


def _tight(text: str) -> str:
    """Return LaTeX without white space, and with `dfrac` and `tfrac` written as `frac`."""
    return "".join(text.split()).replace("dfrac", "frac").replace("tfrac", "frac")
