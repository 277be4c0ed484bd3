"""This module defines the size limits on input, and the checks that enforce them."""

from factor.errors import FactorError

MAX_DEPTH = 10_000
MAX_OPERATIONS = 1_000_000
MAX_REPLY_CHARS = 1_000_000
MAX_PROOF_CHARS = 50_000_000  # of one reference proof, printed or compared
MAX_DIGITS = 4_000  # Python itself refuses to print integers of more than 4,300
MAX_QUESTION_BYTES = 100_000
MAX_STORY_BYTES = 20_000_000
MAX_FUNCTIONS = 50


class LimitError(FactorError):
    """The input exceeds a size limit, so there is no point in trying to parse it another way."""


def require_size(depth: int, operations: float, subject: str = "This problem") -> None:
    """Raise `LimitError` if the depth or the number of operations exceeds its limit.

    `subject` names the input in the error message.
    """
    if depth > MAX_DEPTH:
        raise LimitError(f"{subject} nests {depth:,} deep; the limit is {MAX_DEPTH:,}.")
    if operations > MAX_OPERATIONS:
        raise LimitError(
            f"{subject} holds more than the limit of {MAX_OPERATIONS:,} operations. "
            "Use a smaller depth."
        )


def require_short(text: str, most_bytes: int = MAX_QUESTION_BYTES) -> None:
    """Raise `LimitError` if the text is longer than `most_bytes` in UTF-8."""
    if (size := len(text.encode(errors="replace"))) > most_bytes:
        limit = f"{most_bytes // 10**6} MB" if most_bytes >= 10**6 else f"{most_bytes // 1000} KB"
        raise LimitError(f"The problem has {size:,} bytes; the limit is {limit}.")


def checked_text(text: str, most_bytes: int = MAX_QUESTION_BYTES) -> str:
    """Return a user's text stripped and normalised, or raise if it is empty or too long.

    Windows line endings become plain newlines, and lone surrogates are replaced.
    """
    # SQLite refuses half of a surrogate pair.
    text = text.replace("\r\n", "\n").strip().encode(errors="replace").decode()
    if not text:
        raise FactorError("The question is empty.")
    require_short(text, most_bytes)
    return text
