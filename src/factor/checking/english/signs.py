"""Rewrites a sentence about counts in signs, with a space between each two and `@` before a name.

"Faye has 4 more marbles than Jade's 14, so 18" is `@Faye = ( @Jade§14 + 4 ) ~ 18`. A looser link
than `=`, such as "so", a colon or an arrow, is written `~`, and "which is" `≃`.
"""

import re
from collections import Counter
from collections.abc import Callable, Container, Iterable, Mapping

from factor.checking.answers.quantities import NUMBER_WORDS
from factor.checking.english.aliases import Aliases, only_one
from factor.checking.english.claims import keys_of
from factor.checking.english.sums import with_signs
from factor.tasks.notation import NAME as SYMBOL
from factor.tasks.numbers import NUMBER
from factor.tasks.tree import Value

_TOKEN = re.compile(rf"<<[^<>]*>>|[-=]+>|//|'s\b|{NUMBER}|[^\W\d_]+(?:'t)?|\S")
_PERSON = re.compile(r"([^\W\d_]++)(?=([ _][^\W\d_]++)?(-[^\W\d_]++)?)")
_SYMBOL = re.compile(rf"\b{SYMBOL}")
# The words "a" and "I", as against variables.
_PLAIN_WORD = re.compile(
    r"(?<![-+*/(] )(?:[aA] (?!(?:is|has|was|and|by|to|from|in|into|with|as|times|which|gives|we"
    r"|first|so|then|must|comes|becomes|plus|minus)\b)[a-z]|I(?: [a-z]|'))"
)
_NOISE = re.compile(
    r"the|an?|of|numbers?|num|amount|count|score|total|value|exactly|just|only|also|now|still"
    r"|actually|indeed|must|would|will|should|does|did|do|in|all|altogether|really|us|therefore"
    r"|[\"`'_✓{}\[\]]|<<.*"
)
_HAS = re.compile(r"ha(?:s|ve|d)|own(?:s|ed)?|gets?|got|scores|finds|plants|sells")
_IS = re.compile(r"is|are|was|be|≈|becomes")
_SPELLINGS = {"//": "/", "⇒": "→", "⟹": "→", "⟶": "→", "#": "→", "thus": "so", "hence": "so"}
_TIMES = {"twice": "2", "double": "2", "thrice": "3", "triple": "3", "quadruple": "4"}
_SHARES = {"half": "2", "third": "3", "quarter": "4", "fourth": "4", "fifth": "5"}

DIGITS = r"\d[\d,._]*"
NAME = rf"@\w+(?:§{DIGITS})?"
_NUM = rf"(?:{DIGITS}|\( \( {DIGITS} \) / \( {DIGITS} \) \))"
_ONE = rf"(?:{NAME}|{DIGITS}|\( [^()]* \))"
_AS = r"(?: as many as| as much as| as many| that| what)?"
_COMPARES = r"(?! (?:more|fewer|less|times|as|\w+:\d))"
_BEGINS_SIDE = rf"(?= (?:{NAME}|[\d(]|- \d))"
_BEGINS_SUM = rf"(?= (?:{NAME} [-+*/]|[\d(]|- \d))"
_LEADS = (
    r"(?:(?:which|that|this) )?(?:gives|makes|leaves|yields|comes(?: out)? to|works out to|totals)"
    r"|giving|making|leaving|totall?ing|(?:to|we|and) has"
    r"|i \. e \.(?: ,)?|that = ,|—|so(?: (?:that|it) =| we has| has)?|[:→]"
)


def _difference(found: re.Match[str]) -> str:
    smaller, larger = sorted(found.groups(), key=lambda number: (len(number), number))
    return f"( {larger} - {smaller} )"


_REWRITES: list[tuple[re.Pattern[str], str | Callable[[re.Match[str]], str]]] = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"\b(it|that|s?he) 's", r"\1 ="),
        (r"\b(?:his|her|their)(?: 's)?(?= =)", "she"),
        (rf" \( [-+*/] {DIGITS} \)", ""),  # "Ian 20 (×4)"
        (r"(?<=[\d)] )(?=\( [-+*/\d. ]+ \) [-+*/=])", "* "),  # `2 (7) = 14`
        # A name with its value: "Jade's 14", "Jade (14)", "than Jade, 14".
        (rf"(@\w+)(?: 's)?(?: has)? \( (?:= )?({DIGITS}) \)", r"\1§\2"),
        (rf"(@\w+) 's ({DIGITS})(?!\S){_COMPARES}", r"\1§\2"),
        (rf"(?<=[-+*/] )(@\w+) ({DIGITS})(?!\S)", r"\1§\2"),
        (
            rf"({DIGITS}) \( (@\w+)(?: 's)? \)(?= [-+*/])"
            rf"|(?<=[-+*/] )({DIGITS}) \( (@\w+)(?: 's)? \)",
            r"\2\4§\1\3",
        ),
        (r" 's(?!\S)", ""),
        (r"(?<=\d) \( [^()\d=]+ \)(?= [-+*/=])", ""),  # `14 (from above) + 2`
        (rf"compared (?:with|to) ({NAME}) , ({NAME} has \S+ (?:more|fewer))", r"\2 than \1"),
        (rf"(?<=than )(?:what )?({NAME}) has(?! \d)", r"\1"),
        (
            rf"({NAME}) has(?= [-+*/=:,.)→]|$| and | gives| from | together| combined)(?! - \d)",
            r"\1",
        ),
        (
            rf"(?:as many as|same as|sum|combined) ({_ONE}) and ({_ONE})(?: together| combined)?",
            r"( \1 + \2 )",
        ),
        (rf"({NAME}) and ({NAME}) (?:has )?(?:together|combined)", r"( \1 + \2 )"),
        (rf"(?:difference|gap) between ({DIGITS}) and ({DIGITS})", _difference),
        (rf"({_ONE}) added to ({_ONE})", r"( \2 + \1 )"),
        (rf"(?:1 (?:- )?)?share:(\d){_AS} ({_ONE})", r"( \2 / \1 )"),
        (rf"times:(\d){_AS} ({_ONE})", r"( \2 * \1 )"),
        (rf"({_NUM}) times{_AS} ({_ONE})", r"( \2 * \1 )"),
        (rf"(\( \( 1 \) / \( \d \) \)|(?<![-+*/] )1 / \d){_AS} ({NAME}|{DIGITS})", r"( \1 * \2 )"),
        (rf"({NAME}|{DIGITS}|\)) (?:times|x) ({_ONE})", r"\1 * \2"),
        (rf"({_NUM}) more than ({_ONE})", r"( \2 + \1 )"),
        (rf"({_NUM}) (?:fewer|less) than ({_ONE})", r"( \2 - \1 )"),
        (r"(?<=\w) (?:= left|ends up|ends|finishes) with(?= \d)", " has"),
        (rf"(?:, )?(?:which|that) ={_BEGINS_SUM}", "≃"),
        (rf"(?:, )?(?<!\S)(?:{_LEADS})(?: [:=→])?{_BEGINS_SUM}", "~"),
        (rf"(?:has (?:= )?|= (?:to )?)(?:[~=] ?)?{_BEGINS_SIDE}|(?:has|=){_BEGINS_SIDE}", "="),
        # "Sara 2 + 2 = 4", "leaves Elena with 35", "Tom (Ben + 3) = 5"
        (rf"(?<![-+*/] )(@\w+)(?: with| at)?(?= \d| \( (?:{NAME}|{DIGITS}) [-+*/])", r"\1 ~"),
    )
]


class Signs:
    def __init__(
        self,
        names: Iterable[Value],
        words: Mapping[str, str],
        needed: Container[str] = (),
        *,
        are_symbols: bool = False,
    ) -> None:
        """`words` are those of the story's setting. Letter case counts only in symbols."""
        self.keys = keys_of(names)
        self.names = {key: name for name, key in self.keys.items()}
        self._needed = needed
        self._are_symbols = are_symbols
        self._aliases = Aliases(self._by_initial)
        self._initials: dict[str, str | None] = {}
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
        text = self._with_keys(with_signs(sentence.replace("->", "→")))
        text = text if self._are_symbols else self._aliases.rewrite(text)
        text = " ".join(filter(None, map(self._token, _TOKEN.findall(text.lower()))))
        for pattern, replacement in _REWRITES:
            text = pattern.sub(replacement, text)
        return text

    def _with_keys(self, text: str) -> str:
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
        if letters not in self._initials:
            names = [name for name in self.keys if name.lower().startswith(letters.lower())]
            self._initials[letters] = self.keys.get(only_one(names, self._needed) or "")
        return self._initials[letters]

    def _key_of_symbol(self, found: re.Match[str]) -> str:
        is_word = _PLAIN_WORD.match(found.string, found.start())
        return found[0] if is_word else self.keys.get(found[0], found[0])

    def _token(self, word: str) -> str:
        if word in self.names:
            return f"@{word}"
        if word in self._verbs or _HAS.fullmatch(word):
            return "has"
        if word in self._things or _NOISE.fullmatch(word):
            return "so" if word == "therefore" else ""
        if word in _TIMES or word in _SHARES:
            return f"times:{_TIMES[word]}" if word in _TIMES else f"share:{_SHARES[word]}"
        if word.endswith(">") or word in _SPELLINGS:
            return _SPELLINGS.get(word, "→")
        return "=" if _IS.fullmatch(word) else str(NUMBER_WORDS.get(word, word))
