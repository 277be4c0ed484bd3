"""Decides which field of a record is the problem, the label, the reply and the steps."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from factor.errors import FactorError, unknown

NONE = "none"  # for a flag that names fields: there is no such field

# The likeliest first, spelled as `plain` leaves them.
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
_PLAINER_REPLIES = USUAL["reply"].split().index("output")  # from here on, a marked name is surer
_BOOKKEEPING = re.compile(
    r"\w*(?:id|idx|index|depth|length|seed|level|difficulty|score|correct|tokens|time|seconds)"
    r"|n|k|no|nr|num|number|row|epoch|repeat|temperature|(?:column|unnamed)?\d*"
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
    # These may name several fields, with commas, or NONE.
    choices: str | None = None
    context: str | None = None
    encoding: str | None = None  # of the file, if the user named that too
    sheet: str | None = None  # of a workbook
    ignored: str | None = None  # fields, with commas, that are read as if they were not there
    labels: str | None = None  # what a list of labels means: "any" or "all"
    trust_computed: bool = False  # go on where a label differs from the computed value

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> "Fields":
        """Return what a command's options say about its files."""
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
        roles = ("problem", "label", "reply", "steps", "group")
        return {role: name for role in roles if (name := getattr(self, role))}


def plain(name: str) -> str:
    """A name without letter case, spaces, punctuation or a note in brackets."""
    return re.sub(r"\(.*\)|[\W_]", "", name.casefold())


def is_usual(name: str) -> bool:
    spelling = plain(name)
    is_marked = any(each.fullmatch(spelling) for each in _MARKED.values())
    return spelling in _ALL_USUAL or spelling.removesuffix("s") in _ALL_USUAL or is_marked


def may_be_the_label(key: str) -> bool:
    return _usual([key], "label") is not None


def is_bookkeeping(name: str) -> bool:
    """A field that may hold numbers, and is surely no reply."""
    return bool(_BOOKKEEPING.fullmatch(plain(name.rpartition(".")[2])))


def choose(
    source: str, keys: Iterable[str], fields: Fields, *, replies: bool, texts: Sequence[str] = ()
) -> dict[str, str]:
    """The key for each role that the file has one for. `texts` are the likeliest names of a
    problem in English."""
    keys = list(keys)
    chosen = {role: _named(source, keys, role, name) for role, name in fields.named().items()}
    # A story's row holds its hidden tree too.
    if told := [key for name in texts for key in keys if plain(key) == name]:
        chosen.setdefault("problem", told[0])
    for role in ("steps", "problem", "reply", *USUAL):
        free = [key for key in keys if key not in chosen.values()]
        if role not in chosen and (key := _usual(free, role)) is not None:
            chosen[role] = key
    if replies and fields.reply is None and "reply" in chosen:
        _require_one_reply(source, keys, chosen)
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
                ranked.append((key.count("."), float(names.index(spelling)), key))
        if _is_marked(key, role) and last not in names:
            rank = _PLAINER_REPLIES - 0.5 if role == "reply" else names.index("answer") - 0.5
            ranked.append((key.count("."), rank, key))
    return min(ranked)[2] if ranked else None


def _is_marked(key: str, role: str) -> bool:
    return role in _MARKED and bool(_MARKED[role].fullmatch(plain(key.rpartition(".")[2])))


def _require_one_reply(source: str, keys: list[str], chosen: dict[str, str]) -> None:
    """`gpt_answer` beside `llama_answer`: to take either would silently drop the other."""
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
    if names in keys:
        return [names]
    given = [] if names.lower() in (NONE, "") else names.split(",")
    return [_named(source, keys, role, name.strip()) for name in given]


def _named(source: str, keys: list[str], role: str, name: str) -> str:
    matches = [key for key in keys if key == name] or [k for k in keys if plain(k) == plain(name)]
    if matches:
        return matches[0]
    if name.isdecimal() and 1 <= int(name) <= len(keys):
        return keys[int(name) - 1]
    flag = "--by" if role == "group" else f"--{role}-field"
    raise FactorError(f"{source} has no field {name!r} for {flag}. {listing(keys)}")


def listing(keys: list[str]) -> str:
    return f"Its fields are: {', '.join(keys[:20])}{', …' if len(keys) > 20 else ''}."
