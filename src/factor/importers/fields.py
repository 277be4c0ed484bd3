"""This module decides which fields of a record hold the problem, label, reply and steps.

What a field is used for, such as "problem" or "label", is called its role.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from factor.errors import FactorError, unknown

NONE = "none"  # for a flag that names fields: there is no such field

# Common field names for each role, the likeliest first, normalised as by `plain`.
USUAL = {
    "problem": "expression expr problem question input formula equation prompt query messages "
    "conversation tokens text instruction q",
    "label": "target label gold goldanswer groundtruth expected expectedanswer expectedoutput "
    "correctanswer trueanswer reference referenceanswer truth ideal answer value result a",
    "reply": "reply response completion prediction modelresponse modeloutput modelreply output "
    "generation generatedtext modelanswer predictedanswer predicted pred transcript reasoning",
    "steps": "steps reasoningsteps completions working proof",
    "thinking": "thinking reasoningcontent thoughts reasoning",
    "model": "model modelname modelid llm",
    "agent": "agent",
    "definitions": "definitions",
    "finish": "finishreason stopreason finish",
    "tokens_in": "tokensin prompttokens inputtokens",
    "tokens_out": "tokensout completiontokens outputtokens",
    "tokens_thinking": "tokensthinking reasoningtokens thinkingtokens",
    "cost": "cost",
}
# Names that say whose answer a field holds, such as `llm_answer` and `original_target`.
_MODELS = "model|llm|gpt|chatgpt|claude|llama|gemma|gemini|qwen|mistral|deepseek|ai|assistant|raw"
_TEXTS = "answer|output|response|reply|prediction|completion|solution|text|result"
_MARKED = {
    "reply": re.compile(rf"(?:full)?(?:{_MODELS}|predicted|pred|generated)\w*?(?:{_TEXTS})s?"),
    "label": re.compile(
        rf"(?:true|gold|correct|expected|reference|original|groundtruth)(?:{_TEXTS}|label|value)"
        r"|\w*target"
    ),
}
_PLAINER_REPLIES = USUAL["reply"].split().index("output")  # a `_MARKED` name outranks the rest
_BOOKKEEPING = re.compile(
    r"\w*(?:id|idx|index|depth|length|seed|level|difficulty|score|correct|tokens|time|seconds)"
    r"|n|k|no|nr|num|number|row|epoch|repeat|temperature|(?:column|unnamed)?\d*"
)
_IN_EVERY_GENERATED_ROW = frozenset(("id", "expression", "depth", "answer"))
_IN_SOME_GENERATED_ROWS = frozenset(
    ("task", "definitions", "quantities", "proof", "prompt", "stop")
)
_ALL_USUAL = frozenset(name for names in USUAL.values() for name in names.split())


@dataclass(frozen=True, slots=True)
class Fields:
    """How the user said to read a file. A field is a name, a dotted path or a column's number."""

    problem: str | None = None
    label: str | None = None
    reply: str | None = None
    steps: str | None = None
    group: str | None = None
    # `choices` and `context` may each be a comma-separated list of fields, or NONE.
    choices: str | None = None
    context: str | None = None
    encoding: str | None = None  # of the file, if the user named that too
    sheet: str | None = None  # of a workbook
    ignored: str | None = None  # comma-separated fields to leave out
    labels: str | None = None  # what a list of labels means: "any" or "all"
    trust_computed: bool = False  # go on where a label differs from the computed value

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> "Fields":
        """Build the settings for reading a file from a command's options."""
        if options.get("labels") not in (None, "any", "all"):
            raise unknown("--labels", str(options["labels"]), ("any", "all"))
        roles = ("problem", "label", "reply", "steps", "choices", "context")
        return cls(
            **{role: options.get(f"{role}_field") for role in roles},
            group=options.get("by"),
            encoding=options.get("encoding"),
            sheet=options.get("sheet"),
            ignored=options.get("ignore_field"),
            labels=options.get("labels"),
            trust_computed=bool(options.get("trust_computed")),
        )

    def named(self) -> dict[str, str]:
        """Return the field names that the user gave, by content, such as {"label": "gold"}."""
        roles = ("problem", "label", "reply", "steps", "group")
        return {role: name for role in roles if (name := getattr(self, role))}


def plain(name: str) -> str:
    """Normalise a field name: lower case, with no spaces, punctuation or text in parentheses."""
    return re.sub(r"\(.*\)|[\W_]", "", name.casefold())


def is_usual(name: str) -> bool:
    """Return whether a name is a common column name in evaluation data, such as `question`."""
    spelling = plain(name)
    is_marked = any(each.fullmatch(spelling) for each in _MARKED.values())
    return spelling in _ALL_USUAL or spelling.removesuffix("s") in _ALL_USUAL or is_marked


def may_be_the_label(key: str) -> bool:
    """Return whether a field name is a common one for the label, such as `target` or `gold`."""
    return _usual([key], "label") is not None


def may_be_the_reply(key: str) -> bool:
    """Return whether a field name is a common one for a model's reply, such as `prediction`."""
    return _usual([key], "reply") is not None


def is_named_answer(key: str) -> bool:
    """Return whether a field is called `answer` or `a`, which may mean the label or the reply."""
    return plain(key) in ("answer", "a")


def is_generated(keys: Iterable[str]) -> bool:
    """Return whether a file with these fields began as the output of `factor generate`."""
    present = set(keys)
    return present >= _IN_EVERY_GENERATED_ROW and not present.isdisjoint(("proof", "prompt"))


def added_to_generated(keys: Sequence[str]) -> list[str]:
    """Return the fields that a user added to rows from `factor generate`, apart from metadata."""
    own = _IN_EVERY_GENERATED_ROW | _IN_SOME_GENERATED_ROWS
    added = (key for key in keys if key not in own and not is_bookkeeping(key))
    return list(added) if is_generated(keys) else []


def is_bookkeeping(name: str) -> bool:
    """Return whether a field name suggests metadata, such as an id, a score or a token count.

    Such a field may hold numbers, but it is never a reply.
    """
    return bool(_BOOKKEEPING.fullmatch(plain(name.rpartition(".")[2])))


def choose(
    source: str, keys: Iterable[str], fields: Fields, *, replies: bool, texts: Sequence[str] = ()
) -> dict[str, str]:
    """Decide which field of a file holds the problem, which the label, which the reply and so on.

    Return a mapping such as {"problem": "question", "label": "gold"}. Fields that the user named
    come first, and the rest are recognised by name. `replies` says that the file should hold model
    replies. `texts` are the preferred field names for a problem written in English. `source` is the
    file's name, for error messages.
    """
    keys = list(keys)
    chosen = {role: _named(source, keys, role, name) for role, name in fields.named().items()}
    if has_solutions := replies and is_generated(keys):
        keys = [key for key in keys if key != "proof"]  # it is the reference, and no model's work
        if "completions" in keys and not fields.steps:
            chosen.setdefault("reply", "completions")  # as `factor.reward` calls the replies
    if texts and is_generated(keys) and {"text", "quantities"}.issubset(keys):
        chosen.setdefault("problem", "text")  # a story's prompt holds examples too
    # A story's row also holds its underlying expression, so prefer the field with the English text.
    if told := [key for name in texts for key in keys if plain(key) == name]:
        chosen.setdefault("problem", told[0])
    for role in ("steps", "problem", "reply", *USUAL):
        free = [key for key in keys if key not in chosen.values()]
        if role not in chosen and (key := _usual(free, role)) is not None:
            chosen[role] = key
    if replies and fields.reply is None and "reply" in chosen:
        _require_one_reply(source, keys, chosen)
    if replies and "reply" not in chosen and not has_solutions:
        # `answer` is taken as the reply: either another field is the label, or there is nothing
        # else to score.
        answers = [key for key in keys if is_named_answer(key) and key != fields.label]
        if answers:
            chosen = {role: key for role, key in chosen.items() if key != answers[0]}
            chosen["reply"] = answers[0]
    return chosen


def _usual(keys: list[str], role: str) -> str | None:
    """Return the field name in `keys` most likely to hold the content `role`, or else None.

    For example, `gold` is a likely name for the content "label". A top-level field wins over a
    nested one.
    """
    names = USUAL[role].split()
    ranked = []
    for key in keys:
        last = plain(key.rpartition(".")[2])
        for spelling in (plain(key), last, last.removesuffix("s")):
            if spelling in names:
                ranked.append((key.count("."), float(names.index(spelling)), key))
        if _is_marked(key, role) and last not in names:
            rank = _PLAINER_REPLIES - 0.5 if role == "reply" else names.index("answer") - 0.5
            ranked.append((key.count("."), rank, key))
    return min(ranked)[2] if ranked else None


def _is_marked(key: str, role: str) -> bool:
    """Return whether a field's name marks it as the model's answer or as the correct answer.

    `role` says which to test for: `llm_answer` passes for "reply", and `true_answer` passes for
    "label".
    """
    return role in _MARKED and bool(_MARKED[role].fullmatch(plain(key.rpartition(".")[2])))


def _require_one_reply(source: str, keys: list[str], chosen: dict[str, str]) -> None:
    """Raise an error if several fields look equally like the model's reply.

    With `gpt_answer` beside `llama_answer`, choosing either would silently drop the other.
    """
    reply = chosen["reply"]
    if plain(reply.rpartition(".")[2]).removesuffix("s") in _ALL_USUAL:
        return
    rivals = [
        key
        for key in keys
        if _is_marked(key, "reply")
        and plain(key) not in _ALL_USUAL
        and key.count(".") == reply.count(".")
    ]
    if len(rivals) > 1:
        raise FactorError(
            f"{source} has several fields that look like replies: {', '.join(rivals)}. Name one "
            "with --reply-field."
        )


def keys_named(source: str, keys: list[str], role: str, names: str) -> list[str]:
    """Return the file's fields (`keys`) that the user listed, comma-separated, in `names`.

    "none" gives an empty list. An unknown name raises an error that names the file (`source`) and
    the flag, such as `--choices-field` if `role` is "choices".
    """
    if names in keys:
        return [names]
    given = [] if names.lower() in (NONE, "") else names.split(",")
    return [_named(source, keys, role, name.strip()) for name in given]


def _named(source: str, keys: list[str], role: str, name: str) -> str:
    """Return the key that the user means by `name`: an exact or loose match, or a column number.

    If there is none, raise an error that names the file (`source`) and the flag for `role`.
    """
    matches = [key for key in keys if key == name] or [k for k in keys if plain(k) == plain(name)]
    if matches:
        return matches[0]
    if name.isdecimal() and 1 <= int(name) <= len(keys):
        return keys[int(name) - 1]
    flag = "--by" if role == "group" else f"--{role}-field"
    raise FactorError(f"{source} has no field {name!r} for {flag}. {listing(keys)}")


def listing(keys: list[str]) -> str:
    """Return a sentence, for an error message, that lists a file's first 20 fields."""
    return f"Its fields are: {', '.join(keys[:20])}{', …' if len(keys) > 20 else ''}."
