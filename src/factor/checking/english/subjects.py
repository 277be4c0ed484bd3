"""Resolves who a sentence is about, so that the shared reader can read its sums.

Each name or pronoun becomes one word, a key, and each verb of having becomes "is". So "Faye's total
must be 4 more shells than Jade's 14" becomes "ǂa is 4 more than ǂva".
"""

import re
from collections import Counter
from collections.abc import Container, Iterable, Mapping
from typing import NamedTuple

from factor.checking.english.aliases import Aliases, only_one
from factor.checking.english.claims import as_letters, keys_of
from factor.checking.reading.amounts import NUMBER_WORDS
from factor.checking.reading.formulas import KEY
from factor.tasks.notation import NAME as SYMBOL
from factor.tasks.numbers import NUMBER, Number, read_number
from factor.tasks.tree import Value

PRONOUNS = {f"{KEY}p{word}": word for word in ("he", "she", "who", "it")}

_PERSON = re.compile(r"([^\W\d_]++)(?=([ _][^\W\d_]++)?(-[^\W\d_]++)?)")
_SYMBOL = re.compile(rf"\b{SYMBOL}")
# The words "a" and "I", as against variables.
_PLAIN_WORD = re.compile(
    r"(?<![-+*/(] )(?:[aA] (?!(?:is|has|was|and|by|to|from|in|into|with|as|times|which|gives|we"
    r"|first|so|then|must|comes|becomes|plus|minus)\b)[a-z]|I(?: [a-z]|'))"
)
_HAS = (
    r"ha(?:s|ve|d)|own(?:s|ed)?|(?<!to )(?<!we )(?<!and )gets?|got|scores|finds|plants|sells"
    r"|(?:is left|ends up|ended up|ends|finishes) with"
)
_IS = r"is|are|was|be|becomes"
_FILLER = (
    r"(?:the|of|numbers?|num|amount|count|score|total|value|exactly|just|only|also|now|still"
    r"|actually|indeed|must|would|will|should|does|did|do|in|all|altogether|really|therefore)\b"
)
_NAME = rf"{KEY}[a-z]+"
_NUMBER = rf"(?>{NUMBER})"
_OPERATOR = "[-+*/×÷·]"
_NO_COMPARISON = r"(?! (?:more|fewer|less|times|as)\b)"

# Ways to give a name with its value. The groups `name` and `value` stand in either order.
_WITH_A_VALUE = [
    re.compile(pattern)
    for pattern in (
        rf"(?P<name>{_NAME})(?:'s)?(?: has)? ?\( ?(?:= ?)?(?P<value>{_NUMBER}) ?\)",
        rf"(?P<name>{_NAME})'s (?P<value>{_NUMBER}){_NO_COMPARISON}",
        rf"(?<={_OPERATOR} )(?P<name>{_NAME}) (?P<value>{_NUMBER})",
        rf"(?P<value>{_NUMBER}) ?\((?P<name>{_NAME})(?:'s)?\)(?= ?{_OPERATOR})",
        rf"(?<={_OPERATOR} )(?P<value>{_NUMBER}) ?\((?P<name>{_NAME})(?:'s)?\)",
    )
]
_BEFORE_VALUES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"\b(it|that|s?he)'s\b", r"\1 is"),
        (rf"({_NAME})('s)?(?: {_FILLER})+", r"\1\2"),
        (
            rf"\b(?:the )?(?:total )?(?:numbers?|num|amount|count|total|value)(?: of)? ({_NAME})",
            r"\1",
        ),
        (rf"\b(?:his|her|their)s?(?: {_FILLER})*(?= (?:{_IS}|=))", "she"),
        (rf"\b(s?he|who|they|it|this|that)(?: {_FILLER})+(?= (?:has|{_IS})\b)", r"\1"),
        (rf"\b(has|{_IS})(?: (?:a(?= total)|to have|to be|{_FILLER}))+(?= [-\d({KEY}])", r"\1"),
        (rf" \({_OPERATOR} ?{_NUMBER}\)", ""),  # "Ian 20 (×4)"
    )
]
_AFTER_VALUES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (rf"({_NAME})'s\b", r"\1"),
        (rf"compared (?:with|to) ({_NAME}), ({_NAME} has \S+ (?:more|fewer))", r"\2 than \1"),
        (rf"(?<=than )(?:what )?({_NAME}) has(?! \d)", r"\1"),
        # "The number Jade has is 4", and "the number Lars has minus the number Faye has".
        (
            rf"({_NAME}) has(?= ?[-+*/×÷=:,.)→]|$| (?:and|gives|from|together|combined|{_IS}|plus"
            r"|minus|times|divided|multiplied)\b)(?! -\d)",
            r"\1",
        ),
        (
            rf"\b(?:has|will be|{_IS})(?: to)?(?: ?[=:])?"
            rf"(?= ?(?:[-\d({KEY}]|twice|double|triple|half))",
            "is",
        ),
        (r"\bhas\b", "is"),
        (r"\b(s?he|who)(?= is| =)", rf"{KEY}p\1"),
        (r"\bthey(?= is)", f"{KEY}pit"),
        # "Sara 2 + 2 = 4", "leaves Elena with 35", "Tom (Ben + 3) = 5"
        (
            rf"(?<!{_OPERATOR} )({_NAME})(?: is at| with| at)?"
            rf"(?= \d| \( ?(?:{_NAME}|{_NUMBER}) ?(?:{_OPERATOR}|more|fewer|less|times))",
            r"\1:",
        ),
    )
]
_NUMBER_WORD = re.compile(rf"(?<=\bhas )(?:{'|'.join(NUMBER_WORDS)})\b(?![- ](?:th|half|quar|f))")
_MARKS = re.compile(r"[\"`✓{}]|(?<!\d)_|_(?!\d)|(?<![a-z])'|'(?![a-z])")


class Named(NamedTuple):
    """The quantity that a placeholder word (key) stands for."""

    name: str
    value: Number | None = None  # if the reply gave it beside the name, as in "Jade's 14"


class Subjects:
    """Replaces the names and pronouns in sentences with placeholder words, called keys."""

    def __init__(
        self,
        names: Iterable[Value],
        words: Mapping[str, str],
        needed: Container[str] = (),
        *,
        are_symbols: bool = False,
    ) -> None:
        """Assign a placeholder to each name.

        `words` are the nouns and verbs of the word problem's setting. `needed` names the quantities
        that the question depends on. With `are_symbols`, names are variables, and their letter case
        matters.
        """
        self._keys = keys_of(names)
        self._names = {key: name for name, key in self._keys.items()}
        self._with_values: dict[str, Named] = {}
        self._needed = needed
        self._are_symbols = are_symbols
        self._aliases = Aliases(self._by_initial)
        self._initials: dict[str, str | None] = {}
        self._people = {name.lower(): key for name, key in self._keys.items()}
        first_names = Counter(name.partition(" ")[0] for name in self._people)
        self._only_ones = {  # whose first name is enough
            first: key
            for name, key in self._people.items()
            if first_names[first := name.partition(" ")[0]] == 1
        }
        own = {key: re.escape(text.lower()) for key, text in words.items()}
        verbs = "|".join([*(own[key] for key in ("has", "have") if key in own), _HAS])
        self._verbs = re.compile(rf"\b(?:{verbs})\b")
        things = "|".join(own[key] for key in ("things", "thing") if key in own) or "(?!)"
        self._things = re.compile(rf"\b(?:{things})\b")

    def named(self, key: str) -> Named | None:
        """Return the quantity that a placeholder stands for, or None for any other word."""
        return Named(self._names[key]) if key in self._names else self._with_values.get(key)

    def names_in(self, text: str) -> list[str]:
        """Return the names of the word problem's quantities that the text mentions, once each."""
        return self.bare_names(self._with_keys(text))

    def bare_names(self, resolved: str) -> list[str]:
        """Return the quantities that the text names without a value: "Jade", not "Jade's 14".

        `resolved` is text in which names have been replaced by placeholder words.
        """
        keys = re.findall(_NAME, resolved)
        return list(dict.fromkeys(self._names[key] for key in keys if key in self._names))

    def resolved(self, sentence: str) -> str:
        """Normalise a sentence of a reply, so that the formula parser can read it.

        Quantity names become placeholder words, "has" becomes "is", and filler words are dropped.
        """
        text = self._with_keys(sentence.replace("//", "/"))
        text = text if self._are_symbols else self._aliases.rewrite(text)
        text = self._things.sub("", _MARKS.sub(" ", text.lower()))
        text = self._verbs.sub("has", " ".join(text.split()).replace(" ,", ",").replace(" .", "."))
        for pattern, replacement in _BEFORE_VALUES:
            text = pattern.sub(replacement, text)
        text = _NUMBER_WORD.sub(lambda word: str(NUMBER_WORDS[word[0]]), text)
        for pattern in _WITH_A_VALUE:
            text = pattern.sub(self._key_with_value, text)
        for pattern, replacement in _AFTER_VALUES:
            text = pattern.sub(replacement, text)
        return text

    def _key_with_value(self, found: re.Match[str]) -> str:
        """Return a new placeholder for a matched name with its value, such as "Jade's 14".

        Return the match unchanged if the name is unknown or the number is too long.
        """
        if found["name"] not in self._names or len(found["value"]) > 100:
            return found[0]
        key = f"{KEY}v{as_letters(len(self._with_values))}"
        self._with_values[key] = Named(self._names[found["name"]], read_number(found["value"]))
        return key

    def _with_keys(self, text: str) -> str:
        """Return the text with each quantity's name replaced by its one-word placeholder."""
        text = text.replace(KEY, " ")
        if self._are_symbols:
            return _SYMBOL.sub(self._key_of_symbol, text)
        pieces, end = [], 0
        for found in _PERSON.finditer(text):
            first, surname, second = (word.replace("_", " ") for word in found.groups(""))
            spellings = (first + surname + second, first + surname, first)
            name = next((name for name in spellings if name.lower() in self._people), first)
            key = self._people.get(name.lower()) or self._only_ones.get(name.lower())
            if key is not None and found.start() >= end:
                pieces += [text[end : found.start()], key]
                end = found.start() + len(name)
        return "".join([*pieces, text[end:]])

    def _by_initial(self, letters: str) -> str | None:
        """Return the placeholder of the only name that starts with these letters, or None."""
        if letters not in self._initials:
            names = [name for name in self._keys if name.lower().startswith(letters.lower())]
            self._initials[letters] = self._keys.get(only_one(names, self._needed) or "")
        return self._initials[letters]

    def _key_of_symbol(self, found: re.Match[str]) -> str:
        """Return the placeholder for a matched variable, or the match if it is another word."""
        is_word = _PLAIN_WORD.match(found.string, found.start())
        return found[0] if is_word else self._keys.get(found[0], found[0])
