"""Decides which field of a record is the problem, the label, the reply and the steps."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from factor.errors import FactorError

# The likeliest first, spelled as `plain` leaves them.
USUAL = {
    "problem": "expression expr problem question input formula equation prompt query messages "
    "conversation tokens text instruction q",
    "label": "target label gold goldanswer groundtruth expected expectedanswer expectedoutput "
    "correctanswer trueanswer reference referenceanswer truth ideal answer value result a",
    "reply": "reply response completion prediction modelresponse modeloutput modelreply output "
    "generation generatedtext modelanswer predictedanswer predicted pred transcript reasoning",
    "steps": "steps reasoningsteps completions working proof",
    "definitions": "definitions",
    "finish": "finishreason stopreason finish",
    "tokens_in": "tokensin prompttokens inputtokens",
    "tokens_out": "tokensout completiontokens outputtokens",
    "cost": "cost",
}
_ALL_USUAL = frozenset(name for names in USUAL.values() for name in names.split())


@dataclass(frozen=True, slots=True)
class Fields:
    """Fields that the user named: a name, a dotted path, or a column's number from 1."""

    problem: str | None = None
    label: str | None = None
    reply: str | None = None
    steps: str | None = None

    def named(self) -> dict[str, str]:
        return {role: name for role in self.__slots__ if (name := getattr(self, role))}


def plain(name: str) -> str:
    """A name without letter case, spaces, punctuation or a note in brackets."""
    return re.sub(r"\(.*\)|[\W_]", "", name.casefold())


def is_usual(name: str) -> bool:
    return plain(name) in _ALL_USUAL or plain(name).removesuffix("s") in _ALL_USUAL


def choose(source: str, keys: Iterable[str], fields: Fields, *, replies: bool) -> dict[str, str]:
    """The key for each role that the file has one for."""
    keys = list(keys)
    chosen = {role: _named(source, keys, role, name) for role, name in fields.named().items()}
    for role in ("steps", "problem", "reply", *USUAL):
        free = [key for key in keys if key not in chosen.values()]
        if role not in chosen and (key := _usual(free, role)) is not None:
            chosen[role] = key
    if replies and "reply" not in chosen:
        # Beside a label, `answer` is the model's. Alone, it is all there is to score.
        answers = [key for key in keys if plain(key) in ("answer", "a") and key != fields.label]
        if answers:
            chosen = {role: key for role, key in chosen.items() if key != answers[0]}
            chosen["reply"] = answers[0]
    return chosen


def _usual(keys: list[str], role: str) -> str | None:
    """A field at the top of a record wins over one nested in it."""
    names = USUAL[role].split()
    ranked = []
    for key in keys:
        last = plain(key.rpartition(".")[2])
        for spelling in (plain(key), last, last.removesuffix("s")):
            if spelling in names:
                ranked.append((key.count("."), names.index(spelling), key))
    return min(ranked)[2] if ranked else None


def _named(source: str, keys: list[str], role: str, name: str) -> str:
    matches = [key for key in keys if key == name] or [k for k in keys if plain(k) == plain(name)]
    if matches:
        return matches[0]
    if name.isdecimal() and 1 <= int(name) <= len(keys):
        return keys[int(name) - 1]
    raise FactorError(f"{source} has no field {name!r} for --{role}-field. {listing(keys)}")


def listing(keys: list[str]) -> str:
    return f"Its fields are: {', '.join(keys[:20])}{', …' * (len(keys) > 20)}."
