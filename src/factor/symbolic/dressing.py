"""Takes off what models wrap their replies in: thinking, Markdown, LaTeX and punctuation."""

import re

_RUN_ON = re.compile(r"\n[ \t]*(?:Q|Question):")
_FENCE = re.compile(r"```[a-z]*[ \t]*(?=\n|$)|```")
_TEXT_COMMAND = re.compile(
    r"\\(?:text(?:bf|tt|it|rm)?|math(?:rm|bf|tt|it)|operatorname)\{([^{}]*)\}"
)
_LATEX_NOISE = re.compile(
    r"\\(?:left|right|[bB]igg?)(?![a-z])|\\q?quad|\\(?:begin|end)\{[a-z*]+\}"
    r"|\\\\|\\[,;:! ()\[\]]|\$|&(?==)"
)
_TAG = re.compile(r"<(/?)answer>", re.IGNORECASE)
_BOXED = re.compile(r"\\boxed\{([^{}]*)\}")
_EDGES = " \t`\"'“”‘’_#✅✓✔☑\ufe0f"
_THINKING_ENDS = re.compile(r"</think(?:ing)?>|\[/THINK\]|<\|channel\|>final<\|message\|>")
_THINKING_BEGINS = re.compile(r"<think(?:ing)?>|\[THINK\]|<\|channel\|>analysis")
_UNSEEN = re.compile(r"\x1b\[[0-9;]*m|[\0\u200b\ufeff]")  # colour codes, and marks of no width
_HTML = re.compile(r"</?(?:b|i|u|em|strong|code|span|mark)>|(</?(?:p|div|pre|br ?/?)>)", re.I)
FULL_WIDTH = {0xFF00 + code: 0x20 + code for code in range(1, 0x5F)}
_END_OF_TURN = re.compile(r"<\|(?:im_end|endoftext|eot_id|end|return)\|>|<end_of_turn>|</s>")
LIST_MARK = re.compile(r"^[ \t]*(?:(?:[-•>]|\d+[.)])[ \t]+(?=\S))+", re.MULTILINE)


def without_thinking(text: str) -> str:
    """What follows the last `</think>`. Thinking that never ends leaves nothing."""
    return _THINKING_BEGINS.split(_THINKING_ENDS.split(text)[-1], maxsplit=1)[0]


def visible_text(text: str) -> str:
    """The reply without thinking, markup, or further questions that the model asked itself."""
    text = _UNSEEN.sub("", without_thinking(text))
    text = _HTML.sub(lambda tag: "\n" if tag[1] else "", text).replace("&nbsp;", " ")
    text = text if text.isascii() else text.translate(FULL_WIDTH)
    text = text.replace("\r\n", "\n").replace("\r", "\n").strip()
    text = _END_OF_TURN.split(text, maxsplit=1)[0].replace("{,}", ",")
    text = _FENCE.sub("", _RUN_ON.split(text, maxsplit=1)[0])
    text = _TAG.sub(lambda tag: "\n" if tag[1] else "\nAnswer: ", text)
    return without_latex(text).strip()


def without_latex(text: str) -> str:
    """LaTeX's operators stay: the notations read them."""
    if "\\" in text or "$" in text:
        return _LATEX_NOISE.sub(" ", _TEXT_COMMAND.sub(r" \1 ", text))
    return text


def last_box(text: str) -> str | None:
    boxes = _BOXED.findall(text)
    return boxes[-1] if boxes else None


def unboxed(text: str) -> str:
    return _BOXED.sub(r"\1", text)


def undress(piece: str) -> str:
    """One expression without the quotes, emphasis and punctuation round it."""
    for _ in range(3):
        piece = piece.strip(_EDGES).rstrip(".,;:!")
        # No expression ends in `*`, though a Polish one may begin with it.
        stars = len(piece) - len(piece.rstrip("*"))
        if stars and piece.startswith("*" * stars):
            piece = piece[stars:-stars]
        elif stars == 2:  # emphasis that began earlier in the line
            piece = piece[:-2]
    return piece.strip()
