"""Rewrites a sentence about counts in signs, with a space between each two and `@` before a name.

"Faye has 4 more marbles than Jade, so she has 18" is `@Faye = ( @Jade + 4 ) , so she = 18`. A
looser link than `=`, such as "which is", is written `~`. A name may hold spaces or digits, so each
is written as a key, which is one word.
"""

import re
from collections import Counter
from collections.abc import Iterable, Mapping

from factor.checking.answers.quantities import NUMBER_WORDS
from factor.checking.english.sums import with_signs
from factor.tasks.notation import NAME as SYMBOL
from factor.tasks.numbers import NUMBER
from factor.tasks.tree import Value

_TOKEN = re.compile(rf"<<[^<>]*>>|'s\b|{NUMBER}|[^\W\d_]+(?:'t)?|\S")
_PERSON = re.compile(r"([^\W\d_]++)(?=( [^\W\d_]++)?(-[^\W\d_]++)?)")
_SYMBOL = re.compile(rf"\b{SYMBOL}")
# The words "a" and "I", as against variables.
_PLAIN_WORD = re.compile(
    r"(?<![-+*/(] )(?:[aA] (?!(?:is|has|was|and|by|to|from|in|into|with|as|times|which|gives|we"
    r"|first|so|then|must|comes|becomes)\b)[a-z]|I(?: [a-z]|'))"
)
_DIGITS_AS_LETTERS = str.maketrans("0123456789", "abcdefghij")
_NOISE = re.compile(
    r"'?s|the|an?|of|numbers?|amount|count|score|total|exactly|just|only|also|now|still|actually"
    r"|indeed|must|would|will|should|does|did|do|in|all|altogether|[\"`']|<<.*"
)
_HAS = re.compile(r"ha(?:s|ve|d)|own(?:s|ed)?|gets?|got|scores|finds|plants|sells")
_IS = re.compile(r"is|are|was|be|≈")
_TIMES = {"twice": "2", "double": "2", "thrice": "3", "triple": "3"}
_SHARES = {"half": "2", "third": "3", "quarter": "4", "fourth": "4", "fifth": "5"}

NAME, DIGITS = r"@\w+", r"\d[\d,._]*"
_NUM = rf"(?:{DIGITS}|\( \( {DIGITS} \) / \( {DIGITS} \) \))"
_ONE = rf"(?:{NAME}|{DIGITS}|\( [^()]* \))"
_AS = r"(?: as many as| as much as| as many| that)?"
_BEGINS_SIDE = rf"(?= (?:{NAME}|[\d(]|- \d))"
_LOOSELY = r"(?:which|that) (?:=|gives(?: us)?|makes|comes to)|giving|making"
_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (rf"compared (?:with|to) ({NAME}) , ({NAME} has \S+ (?:more|fewer))", r"\2 than \1"),
        (rf"(?<=than )(?:what )?({NAME}) has(?! \d)", r"\1"),
        (rf"({NAME}) has(?= [-+*/=:,.)]|$| and | gives)", r"\1"),
        (rf"{NAME} (?:\( ({DIGITS}) \)|({DIGITS}))(?! [-+*/=] \d+ =)", r"\1\2"),  # Jade's 14
        (
            rf"(?:as many as|same as|sum|combined) ({_ONE}) and ({_ONE})(?: together| combined)?",
            r"( \1 + \2 )",
        ),
        (rf"({NAME}) and ({NAME}) (?:has )?(?:together|combined)", r"( \1 + \2 )"),
        (rf"({_ONE}) added to ({_ONE})", r"( \2 + \1 )"),
        (rf"(?:1 (?:- )?)?share:(\d){_AS} ({_ONE})", r"( \2 / \1 )"),
        (rf"times:(\d){_AS} ({_ONE})", r"( \2 * \1 )"),
        (rf"({_NUM}) times{_AS} ({_ONE})", r"( \2 * \1 )"),
        (rf"({_NUM}) more than ({_ONE})", r"( \2 + \1 )"),
        (rf"({_NUM}) (?:fewer|less) than ({_ONE})", r"( \2 - \1 )"),
        (rf"(?:, )?(?:{_LOOSELY}){_BEGINS_SIDE}", "~"),
        (rf"(?:has (?:= )?|= (?:to )?)(?::|=)?{_BEGINS_SIDE}|(?:has|=|:){_BEGINS_SIDE}", "="),
    )
]


class Signs:
    def __init__(
        self, names: Iterable[Value], words: Mapping[str, str], *, are_symbols: bool = False
    ) -> None:
        """`words` are those of the story's setting. Letter case counts only in symbols."""
        # No word of a reply begins with this letter.
        self.keys = {
            str(name): f"ǂ{at}".translate(_DIGITS_AS_LETTERS) for at, name in enumerate(names)
        }
        self.names = {key: name for name, key in self.keys.items()}
        self._are_symbols = are_symbols
        self._people = {name.lower(): key for name, key in self.keys.items()}
        first_names = Counter(name.partition(" ")[0] for name in self._people)
        self._only_ones = {  # whose first name is enough
            first: key
            for name, key in self._people.items()
            if first_names[first := name.partition(" ")[0]] == 1
        }
        own = {key: set(text.lower().split()) for key, text in words.items()}
        self._verbs = own.get("has", set()) | own.get("have", set())
        self._things = own.get("thing", set()) | own.get("things", set())

    def names_in(self, text: str) -> list[str]:
        words = _TOKEN.findall(self._with_keys(text))
        return list(dict.fromkeys(self.names[word] for word in words if word in self.names))

    def rewrite(self, sentence: str) -> str:
        words = _TOKEN.findall(self._with_keys(with_signs(sentence)))
        text = " ".join(filter(None, map(self._token, words)))
        for pattern, replacement in _REWRITES:
            text = pattern.sub(replacement, text)
        return text

    def _with_keys(self, text: str) -> str:
        """In lower case."""
        if self._are_symbols:
            return _SYMBOL.sub(self._key_of_symbol, text).lower()
        text, pieces, end = text.lower(), [], 0
        for found in _PERSON.finditer(text):
            first, surname, second = found.groups("")
            spellings = (first + surname + second, first + surname, first)
            name = next((name for name in spellings if name in self._people), first)
            key = self._people.get(name) or self._only_ones.get(name)
            if key is not None and found.start() >= end:
                pieces += [text[end : found.start()], key]
                end = found.start() + len(name)
        return "".join([*pieces, text[end:]])

    def _key_of_symbol(self, found: re.Match[str]) -> str:
        is_word = _PLAIN_WORD.match(found.string, found.start())
        return found[0] if is_word else self.keys.get(found[0], found[0])

    def _token(self, word: str) -> str:
        if word in self.names:
            return f"@{word}"
        if word in self._verbs or _HAS.fullmatch(word):
            return "has"
        if word in self._things or _NOISE.fullmatch(word):
            return ""
        if word in _TIMES or word in _SHARES:
            return f"times:{_TIMES[word]}" if word in _TIMES else f"share:{_SHARES[word]}"
        return "=" if _IS.fullmatch(word) else str(NUMBER_WORDS.get(word, word))
