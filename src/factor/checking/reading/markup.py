"""Turns Markdown, LaTeX, HTML and Unicode into plain text of the same length.

Since no character moves, a place in the plain text is the same place in the reply.
"""

import re
from itertools import pairwise
from typing import NamedTuple

from factor.records import Span

# Stands where markup stood. It counts as white space, yet tells `34\left(9\right)` from `34 (9)`.
FILL = "\x1f"
BULLET = "\x1e"  # stands where a list's bullet or number stood, and is white space too

TYPOGRAPHY = str.maketrans(
    {chr(0xFF00 + code): chr(0x20 + code) for code in range(1, 0x5F)}  # full-width forms
    | dict.fromkeys("−–‐‑", "-")
    | dict.fromkeys("\u00a0\u202f\u2009\u3000", " ")
    | dict.fromkeys("\u200b\u2060\u200e\u200f\ufeff\ufe0f✅✓✔☑", FILL)
    | dict.fromkeys("“”„", '"')
    | dict.fromkeys("‘’", "'")
    | {"。": "."}
)

_PLAIN_STEPS = re.compile(r"(?:(?:= ?|(?=[(~]|-?\d+(?![.)\d])))[0-9 =+*()~^-]*+(?:\n|\Z))++")
_PLAIN_WORDS = re.compile(r"[A-Za-z ,]*(?:is|:) -?\d+\.?\s*")
_SPACED_THOUSANDS = re.compile(
    r"(?<![\d.])\d{1,3}(?:(?:,\\!|\{,\}|\\,|[\u00a0\u202f\u2009]) ?\d{3})+(?!\d)"
)
_END_OF_TURN = re.compile(r"<\|(?:im_end|endoftext|eot_id|end|return)\|>|<end_of_turn>|</s>")
_ANSWER_TAG = re.compile(r"<?(?<![/\w])answer>|(</answer>?)", re.IGNORECASE)
UNSEEN = re.compile(r"\x1b\[[0-9;]*m|\0")  # a terminal's colours, and padding
_HTML = re.compile(
    rf"</?(?:b|i|u|em|strong|code|span|mark)>|&nbsp;|{UNSEEN.pattern}|```[a-z]*(?=\s|$)|```"
    r"|(</?(?:p|div|pre|li|br ?/?|reasoning)>)",
    re.IGNORECASE,
)
_LATEX_NOISE = re.compile(
    r"(\\\\|\\n(?![a-z]))|\\(?:left|right|[bB]igg?[lr]?|displaystyle)(?![a-z])|\\q?quad"
    r"|\\(?:begin|end)\{[a-z*]+\}(?:\{[lcr|@{}]+\})?|\\[,;:! ()\[\]]|\\(?=[\"{}%&*_~|$])|\$"
    r"|\\hline|\\checkmark|\\therefore|&(?= *=)|(?<==)&|^ *&",
    re.MULTILINE,
)
_LATEX_ARROW = re.compile(r"\\(?:(?:[lL]ongr|[rR])ightarrow|implies|to|(equiv))(?![a-z])")
_BRACE = re.compile(r"\\([a-zA-Z]+) ?\{|[{}]")
_BOXES = ("boxed", "fbox")
_STYLES = "mbox text textbf texttt textit textrm mathrm mathbf mathtt mathit operatorname underline"
# What stands for each command with its opening brace, and for its closing brace.
_COMMANDS = dict.fromkeys((*_BOXES, *_STYLES.split()), ("", FILL))
_COMMANDS |= {"overline": ("¬(", ")"), "pmod": (" mod ", FILL)}
_FRACTION = re.compile(r"\\[dt]?frac ?\{([^{}]*)\}\{([^{}]*)\}")
_DEEPEST_FRACTION = 3
_LATEX_WORD = re.compile(r"\\(?=(?:max|min|mod)\b)|\\b(?=mod\b)")
_BOLD = re.compile(r"(?<![\d)])\*\*|\*\*(?![\d(])|(?<!\w)_+|(?<!_)_++(?!\w)")
_BOLD_WORDS = re.compile(r"\*\*(?![*+~\d])[^*\n]+\*\*|\*\*\d\*\*")
_ITALIC = re.compile(r"(?<![^\s(\"'])\*(?=[\w-])([^*\n]{1,80})(?<=[\w.:])\*(?![\w(~])")
_LINE_MARK = re.compile(
    r"^[ \t\x1f]*(?:(?:[-•>+*](?!(?<=-)\x1f+[\d.])"  # the sign of -$5 is no bullet
    r"(?![ \t]+[\d,._]+(?:\n?\x1f|\s*\Z))(?!(?<=[+*]) \d+ ?= ?-?\d)"
    r"|#+|>>|\d{1,3}[.)]|[a-z]\)|\(\d\)(?= +[A-Za-z]{4}))"
    r"[ \t\x1f]+(?=\S))+",
    re.MULTILINE,
)
_POLISH_LINE_MARK = re.compile(r"^[ \t]*(?:(?:[-•>]|#+|\d+[.)])[ \t]+(?=\S))+", re.MULTILINE)
_OPENS_WITH_VALUE = re.compile(r"\s*\d+\. +[^\d\n]*\s*")
# `(1) 2 + 3 = 5, (2) 5 * 4 = 20` is a list, and no bracket in it belongs to a sum.
_ITEM_NUMBER = re.compile(
    r"(?:^|(?<=[,;:.] )|(?<=and )|(?<=then ))\((\d{1,2})\)(?= (?![-+*/×=] ))", re.MULTILINE
)
_HASHES = re.compile(r"^(?>.*####)[ \t]*+(?!.*[Aa]nswer)(\S.*)", re.MULTILINE)  # GSM8K's mark
_NO_HEADING = re.compile(r"[-$£€\\]{0,3}\d[\d,./]*%?(?<!\.)(?: [a-z]+)?\.?|\(?[A-J]\)?|(?i:yes|no)")
_RULE = re.compile(r"^[ \t]*[-=_*]{3,}[ \t]*$", re.MULTILINE)
# The number in "Step 2" or "Expression 1:" is a label, and no value.
_LABEL_NUMBER = re.compile(
    r"(?:\b(?:steps?|part|line|case|rule|method|option|question)[ _]#?(?=\d{1,2}(?![\d,.]\d))"
    r"|\b(?:(?:sub-?)?expression|component|operat(?:or|ion)|operand|input|term|group|level"
    r"|perspective|statement) (?=\d\s*(?:[:.,)\"]|$|[a-z]{2})(?<!an)(?<!or)))(\d+(?: and \d\b)?)",
    re.IGNORECASE | re.MULTILINE,
)
_LABEL_DASH = re.compile(r"^([ \t\x1e\x1f]*+[A-Za-z]+ #+[ \x1f]*)-(?= )", re.MULTILINE)
_TABLE_ROW = re.compile(r"^[ \t]*\|.*\|[ \t]*$", re.MULTILINE)
_CELL_EDGE = re.compile(r"`[^`]*`|[()]|(?<![^\s-])\||\|(?![^\s-])")


class Plain(NamedTuple):
    """A reply without its markup, and the spans that the markup marked as answers."""

    text: str
    marked: list[Span]  # what stood in \boxed{}, between answer tags, or after ####


def plain_text(text: str, *, prefix_notation: bool = False) -> Plain:
    """Return the text with its markup blanked out, and the spans that were marked as answers.

    In prefix notation an expression may begin with `*` or `**`, so those are left alone.
    """
    # The lines that it begins with hold no markup if they are steps as our own prompts show them.
    steps = _PLAIN_STEPS.match(text)
    at = steps.end() if steps and "**" not in steps[0] else 0
    if at == len(text) or _PLAIN_WORDS.fullmatch(text, at):
        return Plain(text, [])
    rest, marked = _without_markup(text[at:], prefix_notation, is_only_line=not at)
    return Plain(text[:at] + rest, sorted((start + at, end + at) for start, end in marked))


def _without_markup(text: str, prefix_notation: bool, *, is_only_line: bool) -> Plain:
    """Blank out each kind of markup in turn, and return the text with its marked answer spans.

    `is_only_line` says that no plain steps were split off before this text.
    """
    marked: list[Span] = []
    text = _SPACED_THOUSANDS.sub(lambda number: re.sub(r"\D", "_", number[0]), text)
    if not text.isascii():
        text = text.translate(TYPOGRAPHY)
    text = text.replace("\r\n", " \n").replace("\r", "\n")
    if "<" in text and (end := _END_OF_TURN.search(text)):
        text = text[: end.start()]
    if "####" in text:
        marked += _after_hashes(text)
    if "(2) " in text:
        text = _without_item_numbers(text)
    if ">" in text:
        text = _without_answer_tags(text, marked)
    text = _HTML.sub(_blank_or_break, text)
    if "\\" in text or "$" in text:
        text = _LATEX_NOISE.sub(_blank_or_break, text)
        if "}" in text or "\\boxed" in text:
            text = _without_commands(text, marked)
        text = _LATEX_ARROW.sub(lambda arrow: _padded("=" if arrow[1] else "→", arrow), text)
        text = _LATEX_WORD.sub(_blank, text)
    text = _TABLE_ROW.sub(_cells, _RULE.sub(_blank, text))
    if prefix_notation:
        text = _BOLD_WORDS.sub(_unbolded, text)
    elif "*" in text or "_" in text:
        text = _ITALIC.sub(rf"{FILL}\1{FILL}", _BOLD.sub(_blank, text))
    if not (is_only_line and _OPENS_WITH_VALUE.fullmatch(text)):  # "1. That is the value."
        text = (_POLISH_LINE_MARK if prefix_notation else _LINE_MARK).sub(_bullet, text)
    return Plain(_LABEL_DASH.sub(r"\1:", _LABEL_NUMBER.sub(_without_number, text)), marked)


def squeezed(plain: str) -> str:
    """Return plain text without padding characters and with single spaces, for display."""
    return " ".join(plain.replace(FILL, "").split())


def _blank(match: re.Match[str]) -> str:
    """Return padding of the same length as the match."""
    return FILL * len(match[0])


def _bullet(match: re.Match[str]) -> str:
    """Return the `BULLET` placeholder, padded to the length of the match."""
    return _padded(BULLET, match)


def _padded(text: str, match: re.Match[str]) -> str:
    """Return `text`, padded to the length of the match that it replaces."""
    return text.ljust(len(match[0]), FILL)


def _blank_or_break(match: re.Match[str]) -> str:
    """Return padding to replace the match, starting with a line break if group 1 matched."""
    return _padded("\n" if match[1] else "", match)


def _cells(row: re.Match[str]) -> str:
    """Return a Markdown table row with a colon in place of each `|` between cells.

    A `|` within brackets or code is an operator, and is kept.
    """
    depth = 0

    def replace(mark: re.Match[str]) -> str:
        """Track the depth of brackets, and return `:` for a `|` that is outside them."""
        nonlocal depth
        depth += (mark[0] == "(") - (mark[0] == ")")
        return ":" if mark[0] == "|" and depth <= 0 else mark[0]

    return _CELL_EDGE.sub(replace, row[0])


def _unbolded(match: re.Match[str]) -> str:
    """Return the matched `**text**` with padding in place of its asterisks."""
    return FILL * 2 + match[0][2:-2] + FILL * 2


def _without_number(label: re.Match[str]) -> str:
    """Return a label such as "Step 2" with `#` for its number, which is not a value."""
    return label[0][: -len(label[1])] + "#" * len(label[1])


def _after_hashes(text: str) -> list[Span]:
    """Return the spans of the answers that follow `####`, GSM8K's answer mark.

    Markdown begins a heading in the same way. So a line counts only if it ends the reply, or holds
    just a number, an option letter, "yes" or "no".
    """
    end = len(text.rstrip())
    lines = _HASHES.finditer(text)
    return [e.span(1) for e in lines if e.end() >= end or _NO_HEADING.fullmatch(e[1].strip())]


def _without_item_numbers(text: str) -> str:
    """Return the text with `(1)`, `(2)`, ... replaced by bullets, if they number a list."""
    numbers = [int(each[1]) for each in _ITEM_NUMBER.finditer(text)]
    is_list = numbers[:2] == [1, 2] and all(b in (1, a + 1) for a, b in pairwise(numbers))
    return _ITEM_NUMBER.sub(_bullet, text) if is_list else text


def _without_answer_tags(text: str, marked: list[Span]) -> str:
    """Return the text with `<answer>` tags blanked, and add the spans inside them to `marked`."""
    opening: int | None = None

    def replace(tag: re.Match[str]) -> str:
        """Return a padded line break for a tag, and record the span that a closing tag ends."""
        nonlocal opening
        if tag[1] and opening is not None:
            marked.append((opening, tag.start()))
        opening = None if tag[1] else tag.end()
        return _padded("\n", tag)

    text = _ANSWER_TAG.sub(replace, text)
    if opening is not None:  # the closing tag was the stop string
        marked.append((opening, len(text)))
    return text


def _without_commands(text: str, marked: list[Span]) -> str:
    """Return the text without LaTeX commands that take braces, however they nest.

    The spans of boxed answers are added to `marked`, and fractions become divisions. LaTeX's
    operators stay, since the notations parse them.
    """
    opened: list[tuple[str, int]] = []

    def replace(brace: re.Match[str]) -> str:
        """Return the replacement for a brace or command, and record the span of a closed box."""
        if brace[0] != "}":
            command = brace[1] or ""
            opened.append((command, brace.end()))
            return _padded(_COMMANDS[command][0], brace) if command in _COMMANDS else brace[0]
        command, start = opened.pop() if opened else ("", 0)
        if command in _BOXES:
            marked.append((start, brace.start()))
        return _COMMANDS[command][1] if command in _COMMANDS else "}"

    text = _BRACE.sub(replace, text)
    for _ in range(_DEEPEST_FRACTION if "frac" in text else 0):
        text = _FRACTION.sub(lambda parts: _padded(f"(({parts[1]})/({parts[2]}))", parts), text)
    return text
