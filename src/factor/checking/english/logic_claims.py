"""Reads the claims in a reply to a logic story: `the valve is open, so the pump is running`."""

import re
from collections import Counter

from factor.checking.english.claims import UNREAD, QuantityClaim
from factor.checking.reading.sentences import Sentence
from factor.tasks.stories.conditions import NO, YES, ConditionSetting
from factor.tasks.stories.story import Story
from factor.tasks.tree import Expr, postorder

_TRUTHS = {"true": True, "yes": True, "false": False, "no": False}
_TRUTH = "|".join(_TRUTHS)
_VERB = (
    r"(?:'s| (?:is|are|must|will|does|remains|stays)\b| ?(?:[=:→]|->))?"
    r"(?: (?:also|indeed|therefore|thus|still|currently|actually|definitely|now|then))*"
    r"(?P<not> not| no longer| never)?(?: be)?"
)
# `"the valve is open" is false` says that it is shut.
_JUDGED = rf"[\"')]*(?: is|,? which is| ?[=:→(]| ->| -) ?(?P<truth>{_TRUTH})\b"
_STATE = rf"{_VERB} (?P<word>[\w-]+)(?:{_JUDGED})?"
_CONTRACTIONS = {"n't": " not", "wo not": "will not", "cannot": "must not", "ca not": "must not"}
_TURNS = re.compile(r"\b(?:so|therefore|thus|hence|since|because|but|however|means|as(?= the))\b")
_CONDITIONAL = re.compile(
    r"\b(?:if|whether|unless|when|whenever|only|suppos\w+|assum\w+|requir\w+|needs?|conditions?"
    r"|depends?|otherwise|would|could|may|might|check|determine|to be)\b"
)
_ENDS_CONDITION = re.compile(r"(?<=met),|(?<=true),|(?<=satisfied),|(?<=false),")
_NOT_ASSERTED = re.compile(
    r"\b(?:or|neither|nor|either|not (?:true|the case|both))\b|not ?\(|[¬∧∨]"
)


class LogicClaims:
    def __init__(self, story: Story, setting: ConditionSetting) -> None:
        self._setting = setting
        names = list(map(str, story.formulas))
        things = Counter(map(setting.thing, names))
        # "The pump" will do for "the red pump" if there is no other.
        self._names = {setting.thing(n): n for n in names if things[setting.thing(n)] == 1}
        self._names |= {name: name for name in names}
        longest_first = sorted(self._names, key=len, reverse=True)
        self._name = re.compile(rf"\b(?:{'|'.join(map(re.escape, longest_first))})\b")
        self._thing = re.compile(rf"\b(?:{'|'.join(map(re.escape, things))})\b")
        self._claim = re.compile(rf"(?P<name>{self._name.pattern}|\bit\b){_STATE}")
        self._topic: str | None = None  # what the reply has set out to settle
        self._was_asked = False
        self._lists_conditions = False  # as after "The pump runs if:"

    def names_in(self, text: str) -> list[str]:
        return list(dict.fromkeys(self._names[each] for each in self._name.findall(text.lower())))

    def read(self, sentence: Sentence) -> list[QuantityClaim]:
        text = sentence.text.lower()
        for short, long in _CONTRACTIONS.items():
            text = text.replace(short, long)
        names, was_asked = self.names_in(text), self._was_asked
        self._was_asked = text.endswith("?")
        is_condition = self._lists_conditions and sentence.is_item
        if not is_condition:
            self._lists_conditions = text.endswith(":") and bool(_CONDITIONAL.search(text))
        if self._was_asked:
            self._topic = names[0] if len(names) == 1 else None
            return []
        if was_asked and (word := re.fullmatch(rf"({_TRUTH})\W*", text)):
            return [QuantityClaim(self._topic, (Expr(YES if _TRUTHS[word[1]] else NO),))]
        if is_condition:
            return [UNREAD] if names else []
        claims = self._as_told(sentence.text) or self._in_own_words(text)
        if len(names) == 1 and not claims:
            self._topic = names[0]
        is_heading = text.endswith(":") or not re.search(r"\b(?:is|are|not|does)\b|=", text)
        return claims or ([UNREAD] if self._thing.search(text) and not is_heading else [])

    def _as_told(self, text: str) -> list[QuantityClaim]:
        """A rule in one of the story's own wordings."""
        name, formula = self._setting.read_sentence(text) or ("", Expr(""))
        leaves = [name, *(each.head for each in postorder(formula) if not each.args)]
        if not formula.args or any(each not in self._names.values() for each in leaves):
            return []
        self._topic = name
        return [QuantityClaim(name, (formula,))]

    def _in_own_words(self, text: str) -> list[QuantityClaim]:
        claims: list[QuantityClaim] = []
        for stretch in (s for each in _TURNS.split(text) for s in _ENDS_CONDITION.split(each)):
            if condition := _CONDITIONAL.search(stretch):
                self._topic = next(iter(self.names_in(stretch[: condition.start()])), self._topic)
                continue
            for clause in re.split(r"[,;](?! (?:or|nor|which is)\b)", stretch):
                if not _NOT_ASSERTED.search(clause):
                    claims += filter(None, map(self._read, self._claim.finditer(clause)))
        return claims

    def _read(self, found: re.Match[str]) -> QuantityClaim | None:
        name = self._names.get(found["name"], self._topic)
        if name is None:
            return None
        states = self._setting.states(name)
        words = _TRUTHS | dict.fromkeys(states.no, False) | dict.fromkeys(states.yes, True)
        if found["word"] not in words or (found["name"] == "it" and found["word"] in _TRUTHS):
            return None
        flips = (not words[found["word"]], bool(found["not"]), found["truth"] in ("false", "no"))
        return QuantityClaim(
            name, (Expr(NO if sum(flips) % 2 else YES),), is_sure=found["name"] != "it"
        )
