"""This module validates, fills in and parses the sentence templates in a task's file."""

import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from random import Random

from factor.errors import FactorError

SENTENCE_END = re.compile(r"(?<=[.?])\s+")
_FIELD = re.compile(r"\{(\w+)\}")

Sentences = Mapping[str, Sequence[str]]  # the wordings of each kind of sentence


def require_wordings(sentences: Sentences, needs: Mapping[str, str], spare: set[str]) -> None:
    """Raise `ValueError` unless each kind of sentence has valid templates with the right fields.

    `needs` maps each kind to the fields that it must use, separated by spaces. A template may also
    use the fields in `spare`.
    """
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
                raise ValueError(f"the wording {wording!r} may not contain {{{min(unused)}}}")
            if SENTENCE_END.search(wording) or not wording.endswith(end):
                raise ValueError(f"the wording {wording!r} must be one sentence, ending in {end!r}")


class Wording:
    """A set of sentence templates with `{field}` placeholders, for writing and for parsing."""

    def __init__(self, sentences: Sentences, patterns: Mapping[str, str]) -> None:
        """Keep the templates for each kind, and the regular expression for each field."""
        self._sentences = sentences
        self._patterns = patterns

    def write(self, kind: str, fields: Mapping[str, str], rng: Random | None = None) -> str:
        """Fill in a template of this kind, chosen by `rng` or else the first, and capitalise it."""
        wordings = self._sentences[kind]
        sentence = _FIELD.sub(lambda f: fields[f[1]], rng.choice(wordings) if rng else wordings[0])
        return sentence[0].upper() + sentence[1:]

    def read(self, sentence: str) -> tuple[str, dict[str, str]] | None:
        """Parse a sentence into its (kind, fields), or return None if no template matches.

        Raise `FactorError` if two templates match it with different meanings.
        """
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
        """Return a (sentence kind, regex) pair for each template that a word problem may use."""
        return [
            (kind, re.compile(self._pattern(wording), re.IGNORECASE))
            for kind, wordings in self._sentences.items()
            for wording in wordings
            if kind != "worked"  # this kind appears only in solutions, never in a story
        ]

    def _pattern(self, wording: str) -> str:
        """Convert a sentence template to a regular expression with a group for each field."""
        pieces = _FIELD.split(" ".join(wording.split()))
        fields = pieces[1::2]
        pieces[::2] = map(re.escape, pieces[::2])
        pieces[1::2] = [
            f"(?P={field})" if field in fields[:at] else f"(?P<{field}>{self._patterns[field]})"
            for at, field in enumerate(fields)
        ]
        return "".join(pieces)
