"""This module defines and validates the TOML keys of a task whose operators are lookup tables."""

from itertools import product
from typing import Any, Literal, Self

from pydantic import BaseModel, Field, model_validator

from factor.tasks.families.shapes import Shape
from factor.tasks.task import TaskSettings

Table = dict[tuple[str, ...], str]

_RESERVED = set("(){}[],;=")  # brackets, and what separates the steps of a reply


class OperatorSettings(BaseModel):
    """One operator in a task's TOML file: its spellings, its precedence and its lookup table."""

    model_config = TaskSettings.model_config

    symbol: str | None = None  # by default, the operator's name
    reads: tuple[str, ...] = ()
    precedence: int = 1
    table: dict[str, str] | list[Any]  # `"0 1" = "1"` entries, or rows in the order of `values`


class TableSettings(TaskSettings):
    """The settings of a task whose operators are lookup tables over a finite set of values."""

    values: tuple[str, ...] = Field(min_length=2)
    # How the notation "words" prints each value. These spellings are always understood.
    words: dict[str, str] = Field(default_factory=dict)
    operators: dict[str, OperatorSettings] = Field(min_length=1)
    use: tuple[str, ...] | None = None  # the operators that problems are made of; by default all
    notation: Literal["infix", "polish", "words"] = "infix"
    shape: Shape = "random"
    strict: bool = False

    def tables(self) -> dict[str, Table]:
        """Return each operator's validated table, which maps a tuple of arguments to a result."""
        return {
            name: _complete_table(name, operator.table, self.values)
            for name, operator in self.operators.items()
        }

    @model_validator(mode="after")
    def _check(self) -> Self:
        """Validate the settings of a task whose operators are defined by lookup tables.

        Raise `ValueError` if a table is incomplete, `use` names an unknown operator, `words` names
        an unknown value, no operator in use takes two or more arguments, or a spelling is
        ambiguous.
        """
        arities = {name: len(next(iter(table))) for name, table in self.tables().items()}
        for name in self.use or ():
            if name not in arities:
                raise ValueError(f"`use` names {name!r}, which is not among the operators")
        if all(arities[name] == 1 for name in self.use or arities):
            raise ValueError("problems need an operator of two or more arguments")
        for value in self.words:
            if value not in self.values:
                raise ValueError(f"`words` names {value!r}, which is not among the values")
        self._check_spellings()
        return self

    def _check_spellings(self) -> None:
        """Check that each spelling of a value or an operator is a single, unambiguous token."""
        groups: list[tuple[str, ...]]
        groups = [(value, self.words.get(value, value)) for value in self.values]
        groups += [(name, op.symbol or name, *op.reads) for name, op in self.operators.items()]
        seen: set[str] = set()
        for group in groups:
            for text in {each.lower() for each in group}:
                if text.split() != [text] or _RESERVED & set(text):
                    raise ValueError(f"{text!r} is empty, or holds a space, a bracket or , ; =")
                if text in seen:
                    raise ValueError(
                        f"{text!r} spells two things (letter case does not count); give each "
                        "value and operator its own spelling"
                    )
                seen.add(text)


def _complete_table(
    name: str, written: dict[str, str] | list[Any], values: tuple[str, ...]
) -> Table:
    """Convert an operator's table from its TOML form to a dict from arguments to results.

    Raise `ValueError` unless it gives a valid result for every combination of `values`.
    """
    if isinstance(written, dict):
        table = {tuple(key.replace(",", " ").split()): result for key, result in written.items()}
    else:
        table = _from_rows(name, written, values)
    arity = len(next(iter(table), ()))
    if arity == 0:
        raise ValueError(f"the table of {name} is empty")
    for key, result in table.items():
        if len(key) != arity or not {*key, result} <= set(values):
            raise ValueError(
                f'the table of {name} has the entry "{" ".join(key)}" = "{result}", but an entry '
                f"maps {arity} of the values {', '.join(values)} to one of them"
            )
    for key in product(values, repeat=arity):
        if key not in table:
            raise ValueError(f'the table of {name} has no entry for "{" ".join(key)}"')
    return table


def _from_rows(name: str, rows: list[Any], values: tuple[str, ...]) -> Table:
    """Convert a table written as nested lists, in the order of `values`, to a dict by arguments."""
    if len(rows) > len(values):
        raise ValueError(f"the table of {name} has more rows or columns than there are values")
    table: Table = {}
    for value, row in zip(values, rows, strict=False):
        inner = _from_rows(name, row, values) if isinstance(row, list) else {(): str(row)}
        table |= {(value, *key): result for key, result in inner.items()}
    return table
