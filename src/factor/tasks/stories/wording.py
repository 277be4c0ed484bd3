"""Sentences with {fields}, as a task's file gives them: filled in, and read back."""

import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from random import Random

from factor.errors import FactorError

SENTENCE_END = re.compile(r"(?<=[.?])\s+")
_FIELD = re.compile(r"\{(\w+)\}")

Sentences = Mapping[str, Sequence[str]]  # the wordings of each kind of sentence


def require_wordings(sentences: Sentences, needs: Mapping[str, str], spare: set[str]) -> None:
    """`needs` lists the fields that each kind must show. It may show those in `spare` too."""
    if strays := sentences.keys() - needs.keys():
        raise ValueError(
            f"`sentences.{min(strays)}` is no kind of sentence; those are {', '.join(needs)}"
        )
    for kind, needed in needs.items():
        if not sentences.get(kind):
            raise ValueError(f"`sentences.{kind}` needs at least one wording")
        if kind in ("question", "worked") and len(sentences[kind]) > 1:
            raise ValueError(f"`sentences.{kind}` takes only one wording")
        for wording in sentences[kind]:
            shown, end = set(_FIELD.findall(wording)), "?" if kind == "question" else "."
            if missing := set(needed.split()) - shown:
                raise ValueError(f"the wording {wording!r} must show {{{min(missing)}}}")
            if unused := shown - set(needed.split()) - spare:
                raise ValueError(f"the wording {wording!r} has no use for {{{min(unused)}}}")
            if SENTENCE_END.search(wording) or not wording.endswith(end):
                raise ValueError(f"the wording {wording!r} must be one sentence, ending in {end!r}")


class Wording:
    def __init__(self, sentences: Sentences, patterns: Mapping[str, str]) -> None:
        """`patterns` has a regular expression for each field."""
        self._sentences = sentences
        self._patterns = patterns

    def write(self, kind: str, fields: Mapping[str, str], rng: Random | None = None) -> str:
        wordings = self._sentences[kind]
        sentence = _FIELD.sub(lambda f: fields[f[1]], rng.choice(wordings) if rng else wordings[0])
        return sentence[0].upper() + sentence[1:]

    def read(self, sentence: str) -> tuple[str, dict[str, str]] | None:
        """Its kind and its fields."""
        matches = ((kind, each.fullmatch(sentence)) for kind, each in self._readers)
        readings = [(kind, match.groupdict()) for kind, match in matches if match]
        for kind, fields in readings[1:]:
            first_kind, first = readings[0]
            if kind != first_kind or any(first.get(key, v) != v for key, v in fields.items()):
                raise FactorError(
                    f"{sentence!r} has two readings, as `{first_kind}` and as `{kind}`. Change one "
                    "of those wordings in the task's file."
                )
        return readings[0] if readings else None

    @cached_property
    def _readers(self) -> list[tuple[str, re.Pattern[str]]]:
        return [
            (kind, re.compile(self._pattern(wording), re.IGNORECASE))
            for kind, wordings in self._sentences.items()
            for wording in wordings
            if kind != "worked"  # a line of a solution, and never of a story
        ]

    def _pattern(self, wording: str) -> str:
        pieces = _FIELD.split(" ".join(wording.split()))
        fields = pieces[1::2]
        pieces[::2] = map(re.escape, pieces[::2])
        pieces[1::2] = [
            f"(?P={field})" if field in fields[:at] else f"(?P<{field}>{self._patterns[field]})"
            for at, field in enumerate(fields)
        ]
        return "".join(pieces)
