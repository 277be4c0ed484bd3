"""Turns a sentence about states into tokens, each with one letter for its kind.

Their letters in a row are the sentence's *shape*, which patterns can match. "The valve is not open,
so the pump runs" has the shape `L,zL`.
"""

import re
from collections import Counter
from collections.abc import Container
from typing import NamedTuple

from factor.checking.english.aliases import Aliases, only_one
from factor.checking.english.claims import keys_of
from factor.checking.reading.formulas import KEY
from factor.tasks.stories.conditions import ConditionSetting
from factor.tasks.stories.story import Story

_SPELLINGS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"(?<=[a-z])(?=[A-Z][a-z])|(?<=[a-z]{2})_(?=[A-Za-z]{2})", " "),  # valveOpen, valve_open
        (r"\b(?:[Cc]an(?:not|'t)|[Ww]on't)", "will not"),
        (r"n't\b", " not"),
        (r"\\(?:neg|lnot|sim)(?![a-z])|~|!(?=[(\w])", " ¬ "),
        (r"\\(?:land|wedge|cdot)(?![a-z])|&&?|\+", " ∧ "),
        (r"\\(?:lor|vee)(?![a-z])|\|\|?", " ∨ "),
        (r"[-=]+>|[⇒⟹⟶∴]", " → "),
        (r"\\top\b", " true "),
        (r"\\bot\b", " false "),
        (r"\b([Ww]ith(?:out)?) no\b", r"\1 ¬"),
        (r"\b(neither|nor) (?:is|does)\b", r"\1"),
        (r"==|≡|:=", "="),
    )
]
_ADVERBS = "also|indeed|therefore|thus|still|currently|actually|definitely|now|then|already|both"
_VERB = (
    rf"(?: ?'s| (?:{_ADVERBS}|is|are|must|will|does|do|remains|stays|being|gets|becomes|status"
    r"|state)\b)*+"
)
_STATE = re.compile(
    rf"(?P<verb>{_VERB})(?: ?[=:→(-])?(?P<not> ?(?:not|no longer|never)\b)?(?: be\b)?"
    r" ?(?P<word>[a-z]+)\b(?<!\bon(?= the))",
    re.IGNORECASE,
)
_TOKEN = re.compile(r"[^\W_]+(?:'s)?|\S")
_TRUTHS = {"true": True, "t": True, "yes": True, "1": True, "false": False, "f": False}
_TRUTHS |= {"no": False, "0": False}
_TICKS = {"✓": True, "✗": False, "✘": False, "❌": False, "×": False}
_KINDS = {
    "&": "and ∧",
    "|": "or ∨",
    "!": "not ¬",
    ">": "→",
    ",": ", ; . ? !",
    "q": '"',
    "z": "so therefore thus hence since because but however means meaning making makes as",
    "i": "is are must will be does remains stays",
    "p": "it it's",
    "n": "neither nor",
    "x": "define stops prevents without check checking determine evaluate find about for",
    **{sign: sign for sign in "()=:-"},
}
_KIND_OF = {word: kind for kind, words in _KINDS.items() for word in words.split()}
_NOISE = {"the", "'", "`", "{", "}", "[", "]", "_", "which", "that", *_ADVERBS.split("|")}


class Token(NamedTuple):
    """One word or sign of a sentence about states, with a single character for its kind.

    The kinds are N, a name; L, a name in a state; S, a state; V, a truth value; and K, a tick or a
    cross. The rest are in `_KINDS`, and `w` is any other word.
    """

    kind: str
    text: str = ""  # the name, or else the word
    holds: bool = True  # false for "not open", "shut", "no" and a cross
    verb: str = ""


class LogicSigns:
    """Tokenizes sentences about the things and states of one logic story."""

    def __init__(self, story: Story, setting: ConditionSetting, needed: Container[str]) -> None:
        self._setting = setting
        self._needed = needed
        self._keys = keys_of(story.formulas)
        self._names = {key: name for name, key in self._keys.items()}
        things = Counter(map(setting.thing, self._keys))
        # "The pump" will do for "the red pump" if there is no other.
        self._spelled = {setting.thing(n): n for n in self._keys if things[setting.thing(n)] == 1}
        self._spelled |= {name: name for name in self._keys}
        longest_first = sorted(self._spelled, key=len, reverse=True)
        self._name = re.compile(rf"\b(?:{'|'.join(map(re.escape, longest_first))})\b", re.I)
        states = [setting.states(name) for name in things]
        self._states = {word: False for each in states for word in each.no}
        self._states |= {word: True for each in states for word in each.yes}
        self._aliases = Aliases(self._by_initial, ("T", "F"))

    def names_in(self, text: str) -> list[str]:
        """Return the logic puzzle's variables that the text mentions, once each and in order."""
        return list(dict.fromkeys(self._spelled[name.lower()] for name in self._name.findall(text)))

    def can_be(self, name: str | None, state: str) -> bool:
        """Return whether `state`, such as "open", is a possible state of the named thing."""
        states = None if name is None else self._setting.states(name)
        return states is not None and state in (*states.yes, *states.no)

    def tokens(self, text: str) -> list[Token]:
        """Split text into tokens for names, states, truth values, operators and other words."""
        for pattern, replacement in _SPELLINGS:
            text = pattern.sub(replacement, text)
        text = self._aliases.rewrite(self._with_keys(" ".join(text.split())))
        words = (word for word in _TOKEN.findall(text.lower()) if word not in _NOISE)
        return list(map(self._token, words))

    def _with_keys(self, text: str) -> str:
        """Return the text with each puzzle variable's name replaced by a one-word placeholder.

        A state after the name, such as "is open", is merged into the placeholder: 1 for true or 0
        for false, and then the verb ("is" or "are").
        """
        pieces, end = [], 0
        for found in self._name.finditer(text):
            name = self._spelled[found[0].lower()]
            pieces += [text[end : found.start()], self._keys[name]]
            end = found.end()
            state = _STATE.match(text, end)
            if state and self.can_be(name, word := state["word"].lower()):
                holds = self._states[word] != bool(state["not"])
                verb = "are" if "are" in state["verb"].split() else "is" if state["verb"] else ""
                is_closed = "(" in state[0] and text.startswith(")", state.end())
                pieces += [f"{holds:d}{verb}"]
                end = state.end() + is_closed
        return "".join([*pieces, text[end:]])

    def _by_initial(self, letters: str) -> str | None:
        """Return the placeholder of the only thing whose name starts with `letters`, or None."""
        names = [name for name in self._keys if name.startswith(letters.lower())]
        return self._keys.get(only_one(names, self._needed) or "")

    def _token(self, word: str) -> Token:
        """Return the token for one lower-case word, sign or placeholder."""
        key, *state = re.split("([01])", word.removesuffix("'s")) if word[0] == KEY else [word]
        if key in self._names:
            name = self._names[key]
            return Token("L", name, state[0] == "1", state[1]) if state else Token("N", name)
        for kind, words in (("V", _TRUTHS), ("K", _TICKS), ("S", self._states)):
            if word in words:
                return Token(kind, word, words[word])
        return Token(_KIND_OF.get(word, "w"), word)
