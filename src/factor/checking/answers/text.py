"""Compares text answers. Case, an article and a final full stop may differ; symbols may not."""

import calendar
import re
import string
import unicodedata
from collections import Counter
from collections.abc import Iterator

from factor.checking.answers.marks import DISOWNS
from factor.checking.answers.quantities import singular
from factor.checking.answers.question_text import FILLER_WORDS, QuestionText, words_in
from factor.checking.answers.written import unwrapped, without_text_commands

_ARTICLES = ("a", "an", "the")
_TOKEN = re.compile(r"\d+(?:[.,]\d+)*|[^\W\d_]+|\S")
_INITIALS = re.compile(r"\b(?:[^\W\d_]\. ?)+[^\W\d_]\b\.?")
# Between words these are spelling, and no signs.
_PUNCTUATION = re.compile(
    r"(?<=[^\W\d_])[.,](?=\s|$)|(?<=\d),(?= \d{4}\b)|(?<=[^\W\d_]{2})-(?=[^\W\d_]{2})|(?<=\w)!$|\""
)
_LITERAL = re.compile(r"[\[({<']")  # a program's output, in which case counts
# Such as `2R - r` and `Mg/2`: letters of both cases with an operator, and no word.
_SYMBOLS = re.compile(r"(?=.*[a-z])(?=.*[A-Z])(?=.*[-+*/=])(?!.*[A-Za-z]{3})[-+*/=()\w ]{3,100}")
_REASON = re.compile(
    r",? (?:because|since)\b|, (?:which|who|where|as)\b"
    r"| [-—] (?=[^\W\d_]{2})| \((?=[^\W\d_]{2}.*\))"
)
_LEAD_IN = re.compile(r"\W*(?:so|therefore|thus|hence|I (?:think|believe)(?: that)?)\b[, ]*", re.I)
_IS = re.compile(r"(?:\b(?:is|are|was|were|(?:would|must) be)\b|(?<=[Ii]t)'s\b):? ")
SPOILS = re.compile(r"\b(?:not|never|and|but|if|wrong|incorrect)\b|n't|[,;]", re.IGNORECASE)
HEDGES = re.compile(rf"\b(?:or|either|maybe|perhaps)\b|\?\s*$|{DISOWNS.pattern}", re.IGNORECASE)
_MONTHS = {month.casefold() for month in calendar.month_name[1:]}


def tokens_of(text: str, *, is_literal: bool = False) -> list[str]:
    """Return normalised tokens for comparing text, ignoring case, punctuation and a first article.

    With `is_literal`, as for a program's output, those are kept.
    """
    text = unicodedata.normalize(
        "NFC" if is_literal else "NFKC", unwrapped(without_text_commands(unwrapped(text)))
    )
    if is_literal:
        return _TOKEN.findall(re.sub(r"\A'([^']*)'\Z", r"\1", text.replace('"', "'")))
    text = _INITIALS.sub(lambda initials: re.sub("[. ]", "", initials[0]) + " ", text)
    text = re.sub(r"\A'(.*)'\Z", r"\1", text).replace(" & ", " and ")
    tokens = _TOKEN.findall(_PUNCTUATION.sub(" ", text).casefold())
    has_article = len(tokens) > 1 and tokens[0] in _ARTICLES and len(tokens[1]) > 1
    is_date = (
        len(tokens) == 3 and _MONTHS.intersection(tokens) and sum(map(str.isdigit, tokens)) == 2
    )
    return sorted(tokens) if is_date else tokens[has_article:]


def is_same_text(answer: str, label: str) -> bool:
    """Return whether the answer equals the label after normalising both.

    Case and punctuation matter only if the label looks like code or a formula.
    """
    is_literal = bool(_LITERAL.match(label) or _SYMBOLS.fullmatch(label))
    return tokens_of(answer, is_literal=is_literal) == tokens_of(label, is_literal=is_literal)


def mentions_label(text: str, label: str) -> bool:
    """Return whether the label appears in the text among other words, which is not yet a match."""
    words, wanted = (" ".join(tokens_of(each)) for each in (text, label))
    is_worded = re.search(r"[^\W\d_]{2}", wanted) and not _LITERAL.match(label)
    others = f" {words} ".replace(f" {wanted} ", " ")
    return bool(is_worded and f" {wanted} " in f" {words} " and re.search(r"\w", others))


def readings(sentence: str, question: QuestionText) -> Iterator[str]:
    """Yield the texts that may be a sentence's answer, starting with the whole sentence.

    The others leave out its reason ("because ..."), and words that only repeat the question.
    """
    yield sentence
    if HEDGES.search(sentence):
        return
    claim = unwrapped(_REASON.split(sentence)[0])
    if lead_in := _LEAD_IN.match(claim):
        claim = claim[lead_in.end() :]
    yield claim
    subject, *rest = _IS.split(claim)
    if len(rest) == 1 and not SPOILS.search(subject):
        said = [word for word in re.findall(r"\w+", rest[0]) if word.islower()]
        is_predicate = _only_repeats(rest[0], question) and question.words & {*map(singular, said)}
        yield subject if is_predicate else rest[0]
    yield from _without_repeated_words(claim, question)


def _only_repeats(text: str, question: QuestionText) -> bool:
    """Return whether the text has only filler words and words from the question."""
    return set(words_in(text)) <= question.words | FILLER_WORDS | {"than"}


def _without_repeated_words(claim: str, question: QuestionText) -> Iterator[str]:
    """Yield the sentence with words that repeat the question trimmed from its ends, in each way.

    For "Who built the mill?", "Osk built the mill" yields "Osk" among others. Every new word is
    kept.
    """
    words = claim.split()
    new = [at for at, word in enumerate(words) if not _is_repeated(word, at, question)]
    if not new or len(words) > 40:
        return
    for start in range(new[0] + 1):
        for end in range(new[-1] + 1, len(words) + 1):
            # The West of West Virginia belongs to the name, though the question may say "west".
            beside = [*words[max(0, start - 1) : start], *words[end : end + 1]]
            if not any(_is_of_a_name(word, words, question) for word in beside):
                yield " ".join(words[start:end]).rstrip(",")


def _is_repeated(word: str, at: int, question: QuestionText) -> bool:
    """Return whether the word, at index `at` in its sentence, is filler or is from the question."""
    is_letter = len(word) == 1 and word.isupper() and at > 0
    is_plain = re.fullmatch(r"[\w']+,?", word) and not is_letter
    return bool(is_plain) and _only_repeats(word, question)


def _is_of_a_name(word: str, words: list[str], question: QuestionText) -> bool:
    """Return whether a capitalised word may belong to a proper name, and so must not be trimmed."""
    is_known = singular(word) in question.head_nouns | FILLER_WORDS
    return word[0].isupper() and not is_known and not word.endswith(",")


def token_f1(answer: str, label: str) -> float:
    """Return the token F1 as SQuAD defines it, so that it is comparable with published figures."""
    said, wanted = Counter(_squad_tokens(answer)), Counter(_squad_tokens(label))
    shared = (said & wanted).total()
    return 2 * shared / (said.total() + wanted.total()) if shared else 0.0


def _squad_tokens(text: str) -> list[str]:
    """Return the words as SQuAD normalises them: lower case, with no punctuation or articles."""
    words = text.lower().translate(str.maketrans("", "", string.punctuation)).split()
    return [word for word in words if word not in _ARTICLES]
