"""This module distinguishes a question in English from a formula that cannot be parsed."""

import re

FOR_QUESTIONS = (
    'For a question in English, use `factor ask "..."`; for a file of them, the task `questions`.'
)


def is_english(text: str) -> bool:
    """Return whether text looks like prose: it has at least three words of two or more letters.

    It is meant for text that failed to parse as a formula.
    """
    return len(re.findall(r"\b[^\W\d_]{2,}\b", text[:2_000])) >= 3
