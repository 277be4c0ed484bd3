"""Defines the text format of `factor train` models, for both training and inference.

A question and its steps are joined by `=`: the model reads `~(1+0)=` and writes `~1=0`. A stepwise
model reads the steps so far too, and writes one more. A rewriter reads the last step alone, and
marks each of its characters.
"""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal, TypeVar, get_args

from factor.errors import FactorError

T = TypeVar("T")
Kind = Literal["causal", "seq2seq", "encoder", "rewriter"]
KINDS: tuple[Kind, ...] = get_args(Kind)

CARD_FILE = "factor.json"
SEPARATOR = "="
_VERSION = 2  # of the card's format; a rewriter needs version 2
KEEP, DROP, WRITE = "keep", "drop", "write "  # the last is followed by a value


@dataclass(frozen=True)
class Card:
    """The metadata saved with a trained model, so that it is prompted as it was trained."""

    kind: Kind
    stepwise: bool
    task: str
    depth: int  # of its deepest training problems
    alphabet: str | None  # all that its tokenizer can spell; None for a whole pretrained one
    reach: int | None = None  # of a rewriter: a mark depends on this many characters to each side

    def save(self, folder: Path) -> None:
        """Write this trained model's metadata to `factor.json` in the model's folder."""
        text = json.dumps({"version": _VERSION, **asdict(self)}, indent=2)
        (folder / CARD_FILE).write_text(text + "\n", encoding="utf-8")


def read_card(folder: Path) -> Card | None:
    """Return the metadata in the folder's `factor.json`, or None if `factor train` wrote none."""
    damage = (
        "is damaged, so the model's prompt format is unknown. Restore the file, or train the "
        "model again."
    )
    return read_versioned(folder / CARD_FILE, Card, _VERSION, damage)


def read_versioned(file: Path, kind: type[T], version: int, damage: str) -> T | None:
    """Load a JSON file as the record type `kind`, or return None if the file does not exist.

    Raises FactorError if the file is newer than `version`, or is damaged. `damage` is the text that
    follows the file's name in the latter error.
    """
    from pydantic import TypeAdapter

    if not file.is_file():
        return None
    try:
        fields = json.loads(file.read_bytes())
        if fields["version"] > version:
            raise FactorError(f"{file} was written by a newer factor. Upgrade factor.")
        return TypeAdapter(kind).validate_python(fields)
    except (OSError, ValueError, KeyError, TypeError):
        raise FactorError(f"{file} {damage}") from None


def rewritten(text: str, marks: Sequence[str]) -> str:
    """Return the text with each character kept, dropped or replaced, as its label in `marks` says.

    A token classifier (a "rewriter" model) predicts the labels. This is the only hand-coded part of
    its step, and it knows nothing of brackets or operators.
    """
    return "".join(
        sign if mark == KEEP else mark.removeprefix(WRITE)
        for sign, mark in zip(text, marks, strict=True)
        if mark != DROP
    )


def question_text(expression: str, definitions: Sequence[str]) -> str:
    """Return a trained model's input: the definitions and the expression, joined by ";"."""
    return ";".join([*definitions, expression])


@dataclass(frozen=True)
class TokenLayout:
    """Tokenizes the prompts and training targets for one kind of trained model."""

    tokenizer: Any
    kind: Kind

    def prompt(self, question: str, steps: Sequence[str] = ()) -> list[int]:
        """Return the token ids of the question and the steps so far, joined by "="."""
        if self.kind != "causal":
            return list(self.tokenizer.encode(SEPARATOR.join([question, *steps])))
        return self._joined([question, *steps, ""])

    def target(self, steps: Sequence[str]) -> list[int]:
        """Return the token ids that the model is trained to write: the steps, and then EOS."""
        pieces = steps if self.kind == "causal" else [SEPARATOR.join(steps)]
        return [*self._joined(pieces), self.tokenizer.eos_token_id]

    def _joined(self, pieces: Sequence[str]) -> list[int]:
        """Return the token ids of the pieces joined by "=", tokenizing each piece separately.

        No token spans two steps, so a prompt may end after any of them.
        """
        texts = [piece + SEPARATOR for piece in pieces[:-1]] + [pieces[-1]]
        encode = self.tokenizer.backend_tokenizer.encode
        return [token for text in texts for token in encode(text, add_special_tokens=False).ids]
