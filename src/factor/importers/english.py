"""Tells a question in English from a formula that cannot be read."""

import re

FOR_QUESTIONS = (
    'For a question in English, use `factor ask "..."`; for a file of them, the task `questions`.'
)


def is_english(text: str) -> bool:
    """Whether text that is no expression has words enough to be a question."""
    return len(re.findall(r"\b[^\W\d_]{2,}\b", text[:2_000])) >= 3
