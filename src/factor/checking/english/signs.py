"""Rewrites a sentence about counts in signs, with a space between each two and `@` before a name.

"Faye has 4 more marbles than Jade, so she has 18" is `@Faye = ( @Jade + 4 ) , so she = 18`. A
looser link than `=`, such as "which is", is written `~`.
"""

import re
from collections.abc import Iterable, Mapping

from factor.checking.answers.quantities import NUMBER_WORDS
from factor.checking.english.sums import with_signs
from factor.tasks.numbers import NUMBER

_TOKEN = re.compile(rf"<<[^<>]*>>|'s\b|{NUMBER}|[^\W\d_]+(?:'t)?|\S")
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
    def __init__(self, names: Iterable[str], words: Mapping[str, str]) -> None:
        """`words` are those of the story's setting."""
        self._names = {name.lower(): name for name in names}
        own = {key: set(text.lower().split()) for key, text in words.items()}
        self._verbs = own.get("has", set()) | own.get("have", set())
        self._things = own["thing"] | own["things"]

    def names_in(self, text: str) -> list[str]:
        words = _TOKEN.findall(text.lower())
        return list(dict.fromkeys(self._names[each] for each in words if each in self._names))

    def rewrite(self, sentence: str) -> str:
        text = " ".join(
            filter(None, map(self._token, _TOKEN.findall(with_signs(sentence).lower())))
        )
        for pattern, replacement in _REWRITES:
            text = pattern.sub(replacement, text)
        return text

    def _token(self, word: str) -> str:
        if word in self._names:
            return f"@{self._names[word]}"
        if word in self._verbs or _HAS.fullmatch(word):
            return "has"
        if word in self._things or _NOISE.fullmatch(word):
            return ""
        if word in _TIMES or word in _SHARES:
            return f"times:{_TIMES[word]}" if word in _TIMES else f"share:{_SHARES[word]}"
        return "=" if _IS.fullmatch(word) else str(NUMBER_WORDS.get(word, word))
