"""This module checks that a model's SQL query uses each column as the type that the column holds.

SQLite reports no error for `not paid` or `date > 2025` on a column of text. It converts the text to
a number, usually 0, and gives a wrong answer.
"""

import re
from collections.abc import Sequence

from factor.lookup.documents.columns import ISO_DATE, DocumentColumn
from factor.lookup.documents.records import Records
from factor.lookup.worksheet.values import BadLine

TOKEN = re.compile(
    r"'(?P<text>(?:[^']|'')*)'"
    r'|(?:\b[^\W\d]\w*\.)?"(?P<quoted>[^"]*)"'
    r"|(?<![\w.])(?P<number>\d+(?:\.\d+)?)"
    r"|(?:\b[^\W\d]\w*\.)?(?P<word>\w+)"
    r"|[/()]"
)
_TRUTHS = {"true": 1, "yes": 1, "y": 1, "false": 0, "no": 0, "n": 0}

# These patterns are matched against the lower-case SQL on either side of a column's name.
_COMPARED = r"\s*(?:[=<>!]+|is(?: not)?\b|(?:not )?between\b|(?:not )?in\s*\()\s*"
_NUMBER = r"(?:-?\d[\d.]*|\btrue\b|\bfalse\b)"
_NO_NUMBER = r"'(?!-?\d+(?:\.\d+)?')[^']*'"
_KEEPS_THE_TYPE = re.compile(r"\b(?:max|min|date|lower|upper|trim)\s*\(\s*$")
_STARTS_A_CONDITION = re.compile(r"(?:\b(?:where|having|when|and|or|not)[\s(]+|\biif\s*\(\s*)$")
_ENDS_A_CONDITION = re.compile(r"[\s)]*(?:$|[,;]|(?:and|or|then|group|order|limit|from)\b)")


def with_types_checked(query: str, tables: Sequence[Records]) -> str:
    """Return the query, or raise `BadLine` if it uses a column of `tables` as the wrong type.

    Where a column of words such as "Yes" and "No" is used as a truth value, the returned query
    converts it to 1 and 0.
    """
    columns = {name: each for table in tables for name, each in table.columns.items()}

    def checked(token: re.Match[str]) -> str:
        """Return the SQL that takes the place of one token of the query."""
        name = (token["word"] or token["quoted"] or "").lower()
        before, after = query[: token.start()].lower(), query[token.end() :].lower()
        if name not in columns or after.lstrip().startswith(("(", ".")):
            return token[0]
        if None in columns[name].values:
            _require_blanks_handled(name, before, after)
        while (call := _KEEPS_THE_TYPE.search(before)) and after.lstrip().startswith(")"):
            before, after = before[: call.start()], after.lstrip()[1:]
        if columns[name].is_numeric:
            _require_use_as_a_number(name, columns[name], before, after)
        elif _is_used_as_a_number(before, after):
            return _as_truth_value(token[0], name, columns[name])
        return token[0]

    return TOKEN.sub(checked, query)


def is_truth_value(text: str, tables: Sequence[Records]) -> bool:
    """Return whether a text, such as "Yes", is in one of the tables' yes-or-no columns."""
    word = text.casefold()
    columns = (each for table in tables for each in table.columns.values() if not each.is_numeric)
    return word in _TRUTHS and any(word in _truth_words_of(each) for each in columns)


def _truth_words_of(column: DocumentColumn) -> set[str]:
    """Return the column's words in lower case if all mean yes or no, and otherwise none."""
    words = {str(each).casefold() for each in set(column.values) - {None}}
    return words if words <= _TRUTHS.keys() else set()


def _is_compared_with(literal: str, before: str, after: str) -> bool:
    """Return whether the column between `before` and `after` is compared with such a literal."""
    return bool(
        re.match(_COMPARED + literal, after) or re.search(rf"{literal}\s*[=<>!]+\s*$", before)
    )


def _is_used_as_a_number(before: str, after: str) -> bool:
    """Return whether the column between `before` and `after` is used as a number or a condition."""
    is_a_condition = _STARTS_A_CONDITION.search(before) and _ENDS_A_CONDITION.match(after)
    return bool(
        re.search(r"(?:[-+*/%]|\b(?:abs|avg|round|sum|total)\s*\()\s*$", before)
        or re.match(r"\s*[-+*/%]", after)
        or _is_compared_with(_NUMBER, before, after)
        or (is_a_condition and not re.search(r"\bbetween\s+\S+\s+and\s+$", before))
    )


def _as_truth_value(written: str, name: str, column: DocumentColumn) -> str:
    """Return SQL that gives 1 or 0 for a column of yes and no, or raise `BadLine` for other text.

    `written` is the column as the query spells it.
    """
    if _truth_words_of(column):
        yeses = ", ".join(f"'{word}'" for word, truth in _TRUTHS.items() if truth)
        return f"(lower({written}) in ({yeses}))"
    if all(ISO_DATE.match(str(each)) for each in column.values if each):
        raise BadLine(
            f"The column {name} holds dates. Compare it with a date in quotes, such as "
            f"'2024-01-31', and count days with julianday({name})."
        )
    raise BadLine(f"The column {name} holds text, no numbers. Compare it with a text in quotes.")


def _require_blanks_handled(name: str, before: str, after: str) -> None:
    """Raise `BadLine` if blank cells in the column between `before` and `after` would mislead.

    In SQL, a sum with a blank is blank, a blank is not unequal to anything, and blanks sort first.
    """
    if re.search(rf'\b{name}"? is (?:not )?null|\bnulls last', before + name + after):
        return
    if re.search(r"[-+]\s*$", before) or re.match(r"\s*[-+]", after):
        raise BadLine(
            f"The column {name} has blanks. Write coalesce({name}, 0), or leave them out."
        )
    is_sorted = re.search(r"\border by\s+$", before) and not re.match(r"\s*(?:desc|[<=>])", after)
    if is_sorted or re.match(r"\s*(?:<>|!=|not (?:in|like)\b)", after):
        raise BadLine(
            f"The column {name} has blanks. Say what becomes of them, with `{name} is null` or "
            f"`{name} is not null`."
        )


def _require_use_as_a_number(name: str, column: DocumentColumn, before: str, after: str) -> None:
    """Raise `BadLine` if a numeric column is compared with text, or a percentage is misused.

    `before` and `after` are the SQL on either side of the column's name.
    """
    if _is_compared_with(_NO_NUMBER, before, after) or re.match(r"\s*(?:not )?like\b", after):
        raise BadLine(f"The column {name} holds numbers. Compare it with a plain number.")
    is_a_factor = re.search(r"(?:\*|\b1(?:\.0)?\s*[-+])\s*$", before) or re.match(
        r"\s*\*(?! 1\.0 /)",  # a division is written as `* 1.0 /`
        after,
    )
    # A weighted mean, which divides by a sum, is rightly in percent too.
    is_divided = re.search(r"\b100\b|\.01\b|/\s*sum\(", before + after)
    if column.unit == "%" and is_a_factor and not is_divided:
        raise BadLine(f"The column {name} is in percent. Divide it by 100.")
