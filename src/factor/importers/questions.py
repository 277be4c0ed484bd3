"""This module extracts a formula from surrounding text: `Q: not True is`, or a few-shot prompt.

The other words in the formula's sentence may only ask for its value. Any further words may change
what is asked, as in "3 + 4 squared", and then the text is rejected.
"""

import re

from factor.checking.pipeline import read_formula
from factor.checking.reading import wording
from factor.checking.reading.formulas import vocabulary_of
from factor.checking.reading.markup import BULLET, TYPOGRAPHY, plain_text, squeezed
from factor.checking.reading.mentions import Mention, find_mentions
from factor.errors import excerpt
from factor.tasks.families.functions import FunctionTask
from factor.tasks.notation import ParseError
from factor.tasks.task import Item, Task

_LONGEST_AMONG_WORDS = 1_000_000  # characters; a longer text must be the problem alone
_QUESTION = re.compile(r"^[ \t*]*(?:Q|Question|Problem|Input|Expression)\b[ \d*]*:", re.I | re.M)
_DEFINITION = re.compile(
    r"\b([a-z]\w{0,30}) ?\( ?[a-z]\w{0,30} ?\) ?=[^\n;,.=]+?(?=[\n;,.]| and |$)", re.IGNORECASE
)
_WRAPPED = re.compile(r"(?<=[-+*(\[]) ?\n *(?=[\d(\[~])|(?<=[\d)\]]) ?\n *(?=[+*)\]]|- [\d(])")
# An instruction can look like a formula: "Answer True or False, in 1-2 words".
_LIKE_AN_INSTRUCTION = re.compile(r"\(?(?:\w+ or \w+|\w+/\w+|\d+-\d+)\)?", re.IGNORECASE)
_SHOWS_A_FORM = re.compile(r"\b(?:example|format|like|such as|e\.g)\W*$", re.IGNORECASE)
_NAMED = re.compile(  # "Let x = 2 + 3. What is x?"
    r"(?:let )?([a-z]) ?= ?(.+?)(?:[.,;]\s+(?:what is|find|compute|calculate|evaluate) \1)?[.?]?",
    re.IGNORECASE,
)
_ASKS = re.compile(
    r"\b(?:evaluat\w+|calculat\w+|comput\w+|simplif\w+|solve|find|determine|work out|give(?: me)?"
    r"|tell me|what(?: is|'s| does)|how much is|(?:value|result|answer|solution) (?:of|to|for)"
    r"|was (?:ist|ergibt)|wie ?viel ist|combien f(?:ait|ont)|[cq]u[aá]nto (?:es|é|fa))"
    r"(?: (?:the|this|following|below|value|result|of|boolean|logical|arithmetic|expression|sum"
    r"|statement|problem|equation|list)){0,7}[ :]*$",
    re.IGNORECASE,
)
_TAKES_THE_VALUE = re.compile(r"\b(?:of|than|from|by|plus|minus|times) (?:the )?$", re.IGNORECASE)
# Words that leave the question as it is, in any order.
_HARMLESS = re.compile(
    r"(?:[ ,]*\b(?:the|this|its?|following|boolean|logical|arithmetic|expression|statement|problem"
    r"|value|result|answer|what|is|do|does|you|get|for|me|consider|given|determine|decide|whether"
    r"|if|equals?|evaluates?|to|true|false|or|please|thanks|quickly|carefully|exactly|mentally"
    r"|how m(?:uch|any)|in your head|by hand|step[ -]by[ -]step)\b)*[ ,:]*",
    re.IGNORECASE,
)
_CLOSES = re.compile(
    r"[=?#→]|->|[._…]*$|\(\w+(?: or |/)\w+\)$|(?:using|without)\b"
    r"|[,(]? ?(?:and |then )*(?:reply|give|answer|respond|return|show"
    r"|explain|put|write|state|output|provide|print|report|think|where)\b",
    re.IGNORECASE,
)
_STATES_A_VALUE = re.compile(r"(?:is|equals|(?:is equal|evaluates) to) -?[\d.]+", re.IGNORECASE)
_OPERATES = (
    r"squared?|cubed?|double|twice|triple|halve|half|negat\w+|invert|opposite|percent|sqrt|abs"
    r"|log|ln|exp|sin|cos|tan|floor|ceil|factor\w*|reciprocal"
)
_NUMBER_WORDS = r"one|two|three|four|five|six|seven|eight|nine|ten|hundred|thousand"
_CHANGES_IT = re.compile(rf"\b(?:{_OPERATES}|{_NUMBER_WORDS})\W*(?:of|this|it)?\W*$", re.IGNORECASE)
_GOES_FURTHER = re.compile(
    rf"\b(?:{_OPERATES}|add|subtract|multiply|divide|round)(?: \d+ (?:to|from))? "
    r"(?:it|that|this|the (?:result|answer|value))\b"
    r"|\b(?:then|now|next|finally),? (?:add|subtract|(?:multiply|divide) by) -?\d",
    re.IGNORECASE,
)
_OTHER_ARITHMETIC = re.compile(
    r"\b(?:mod(?:ulo)?|base[ -](?!10\b)\d+|in (?:binary|octal|hex\w*|roman)"
    r"|(?:give|is|only|report) the (?:last|first) digit)\b",
    re.IGNORECASE,
)


def find_problem(task: Task, text: str) -> tuple[Item, str]:
    """Return (the parsed problem, its expression as written) for the last problem in a prompt.

    A malformed expression raises an error. A well-formed part of it is never used instead.
    """
    text = text.strip()
    if len(text) > _LONGEST_AMONG_WORDS:
        return task.read_problem(text), text  # if it is invalid, this raises quickly
    if task.try_parse(text) is not None:
        return task.read_problem(text), " ".join(text.translate(TYPOGRAPHY).split())
    question = _QUESTION.split(text)[-1]
    definitions: list[str] = []
    if isinstance(task, FunctionTask):
        whole, question = _tidy(text), _tidy(question)
        found = list(_DEFINITION.finditer(question)) or list(_DEFINITION.finditer(whole))
        for match in found:  # a name defined again begins the next example's definitions
            is_again = any(each.startswith(match[1] + "(") for each in definitions)
            definitions = [*([] if is_again else definitions), match[0]]
        question = _DEFINITION.sub(";", question)
    scope = task.scoped(task.split_definitions(";".join([*definitions, "0"]))[0])
    written = _asked(scope, question)
    tree = read_formula(scope, written)
    expression = written if tree is None else scope.show(tree)
    return task.read_problem(";".join([*definitions, expression])), written


def _tidy(text: str) -> str:
    """Return the text without markup, and with runs of spaces collapsed in each line."""
    return "\n".join(map(squeezed, plain_text(text).text.split("\n")))


def _asked(task: Task, question: str) -> str:
    """Return the text of the expression that a question asks for, even if it is malformed.

    Raise `ParseError` if the words around the expression may change what is asked.
    """
    vocabulary = vocabulary_of(task.notation)
    question = _WRAPPED.sub(" ", question.strip()).replace(" A:", "\nA:")
    if question.startswith("- ") and task.try_parse(question.rstrip("=? ")):
        return question.rstrip("=? ")  # the "- " is a minus sign, not a bullet
    if (named := _NAMED.fullmatch(question)) and task.try_parse(named[2]) is not None:
        return named[2]
    text = plain_text(question, prefix_notation=vocabulary.is_prefix).text
    formulas = [
        each
        for each in find_mentions(vocabulary, text, 0, len(text), phrases=False, longest=len(text))
        if _has_operation(task, text, each) and not text[: each.start].rstrip().endswith("=")
    ]
    problems = [each for each in formulas if not _is_instruction(text, each)]
    if not formulas:
        return squeezed(text)  # for the parser to say what is wrong with it
    asked = [each for each in problems if not _is_example(text, each)]
    found = (asked or problems or formulas)[-1]
    written = squeezed(text[found.start : found.end])
    is_follow_up = _GOES_FURTHER.search(text, found.end) or (
        task.values is None and _OTHER_ARITHMETIC.search(text)
    )
    if is_follow_up or not _is_merely_asked(text, found, is_ambiguous=not problems):
        raise ParseError(
            f"Cannot read {excerpt(squeezed(text))!r}: only a piece of it, "
            f"{excerpt(written, 30)!r}, is an expression, and the rest may change what is asked."
        )
    return written


def _has_operation(task: Task, text: str, mention: Mention) -> bool:
    """Return whether a formula found in `text` has an operator, and is not just a bare value.

    A formula that could not be parsed counts if it contains any value.
    """
    if mention.tree is not None:
        return bool(mention.tree.args)
    return vocabulary_of(task.notation).mentions_value(text[mention.start : mention.end])


def _is_instruction(text: str, mention: Mention) -> bool:
    """Return whether text that was detected as a formula is really part of an instruction.

    For example, "True or False" may tell the model how to answer. `mention` locates it in `text`.
    """
    is_asked = re.match(r" *(?:is\b(?! \w)|=)", text[mention.end : mention.end + 20])
    return not is_asked and bool(_LIKE_AN_INSTRUCTION.fullmatch(text[mention.start : mention.end]))


def _is_example(text: str, mention: Mention) -> bool:
    """Return whether a formula is an example with its answer, as in "Format: 1 + 1 = 2"."""
    is_answered = re.match(r" *(?:=|is) *-?\w", text[mention.end : mention.end + 20])
    lead = text[max(0, mention.start - 20) : mention.start]
    return bool(is_answered and _SHOWS_A_FORM.search(lead))


def _closes(rest: str) -> bool:
    """Return whether the words after a formula (`rest`) add nothing to what must be computed.

    This is true of "= ?" and ", and explain", but false of "squared".
    """
    harmless = _HARMLESS.match(rest)
    ends = (0, harmless.end() if harmless else 0)
    return any(_CLOSES.match(rest, end) for end in ends) or bool(_STATES_A_VALUE.fullmatch(rest))


def _is_merely_asked(text: str, mention: Mention, *, is_ambiguous: bool) -> bool:
    """Return whether the sentence around a formula asks only for the formula's value.

    `is_ambiguous` means that the formula may be an instruction, such as "True or False". It then
    needs an explicit request, such as "evaluate", or no other words at all.
    """
    before = wording.SENTENCE_END.split(text[: mention.start])
    lead = wording.bare(before[-1].replace(BULLET, " "))
    rest = wording.bare(wording.SENTENCE_END.split(text[mention.end :], maxsplit=1)[0])
    if mention.is_cut_before or _CHANGES_IT.search(lead) or not _closes(rest):
        return False
    if asks := _ASKS.search(lead):
        return not _TAKES_THE_VALUE.search(lead[: asks.start()])
    if is_ambiguous:
        return not wording.HAS_WORDS.search(text[: mention.start] + text[mention.end :])
    is_dash = bool(lead) and text[mention.start : mention.start + 2] == "- "
    is_harmless = re.fullmatch(r"[^\W\d]*", lead) or _HARMLESS.fullmatch(lead)
    return lead.endswith(":") or (bool(is_harmless) and not is_dash)
