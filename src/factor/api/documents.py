"""Defines `factor.Documents`, which reads and indexes the documents that questions are about."""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path

from factor.errors import FactorError
from factor.lookup.documents.folders import Skipped, files_in
from factor.lookup.documents.formats import Unreadable, normalise_text, text_of_file
from factor.lookup.evidence.index import index_of
from factor.options.declared import PathLike
from factor.options.values import as_list
from factor.records.sources import Document, document_set
from factor.tasks.limits import MAX_STORY_BYTES, LimitError
from factor.text import counted

_MOST_NAMED = 5  # files, in one line of the summary


class Documents:
    """A set of files, folders and texts, read and indexed once for any number of questions.

    `texts` maps a name, which citations will use, to a text. `encoding` is the encoding of the text
    files, and is detected by default. The attribute `read` lists the documents that were read, and
    `skipped` lists each other file with the reason.
    """

    def __init__(
        self,
        paths: PathLike | Sequence[PathLike] | None = None,
        *,
        texts: Mapping[str, str] | None = None,
        encoding: str | None = None,
    ) -> None:
        self.skipped: list[Skipped] = []
        self.notes: dict[str, str] = {}  # by file, such as an encoding other than UTF-8
        given: list[PathLike] = as_list(paths)
        if not all(isinstance(each, str | os.PathLike) for each in given):
            raise FactorError("Documents are named by their paths. Give a text with texts=.")
        found: dict[str, str] = {}
        size = 0
        for name, text in chain(_given(texts or {}), self._files(given, encoding)):
            found[name] = text
            if (size := size + len(text.encode())) > MAX_STORY_BYTES:
                raise LimitError(f"With {name}, the documents pass the limit of 20 MB of text.")
        if not any(map(str.strip, found.values())):
            where = ", ".join(map(str, [*given, *(texts or ())])) or "the documents"
            raise FactorError(" ".join([f"There is no text in {where}.", *self._skipping()]))
        self.read = list(found)
        self.files = document_set(Document(*each) for each in found.items())
        index_of(self.files).prepare()

    def __repr__(self) -> str:
        return f"<Documents: {_listed(self.read)}>"

    def summary(self) -> list[str]:
        """Return sentences that say what was read and what was skipped."""
        noted = [f"{name}: {note}." for name, note in self.notes.items()]
        return [
            f"Read {counted(len(self.read), 'document')}: {_listed(self.read)}.",
            *noted,
            *self._skipping(),
        ]

    def _skipping(self) -> list[str]:
        """Return one sentence for each reason for skipping files, naming the files."""
        by_reason = defaultdict(list)
        for file, reason in self.skipped:
            by_reason[reason].append(file)
        return [f"Skipped ({reason}): {_listed(files)}." for reason, files in by_reason.items()]

    def _files(self, paths: Sequence[PathLike], encoding: str | None) -> Iterator[Document]:
        """Yield a document for each distinct file, searching any folders among the paths.

        Files that are skipped are added to `self.skipped`.
        """
        seen: set[Path] = set()
        try:
            for named in map(Path, paths):
                for file in files_in(named) if named.is_dir() else [named]:
                    if isinstance(file, Skipped):
                        self.skipped.append(file)
                    elif file.resolve() not in seen:  # or a query would count its rows twice
                        seen.add(file.resolve())
                        yield from self._read(file, encoding, is_named=file == named)
        except OSError as error:
            raise FactorError(f"Cannot read {error.filename}: {error.strerror}.") from None

    def _read(self, file: Path, encoding: str | None, *, is_named: bool) -> Iterator[Document]:
        """Yield a file as one document, or add it to `self.skipped` if it is unreadable.

        `is_named` means that the user named this very file, so an unreadable one is an error.
        """
        name = _as_a_name(file.as_posix())
        try:
            text, note = text_of_file(file, encoding)
        except Unreadable as error:
            if is_named:
                raise
            self.skipped.append(Skipped(name, error.reason))
            return
        if note is not None:
            self.notes[name] = note
        yield Document(name, text)


def _given(texts: Mapping[str, str]) -> Iterator[Document]:
    """Yield a document for each name and text in the `texts` argument, after checking types."""
    if not isinstance(texts, Mapping) or not all(
        isinstance(e, str) for e in (*texts, *texts.values())
    ):
        raise FactorError('texts= takes {"a name": "its text"}.')
    for name, text in texts.items():
        yield Document(_as_a_name(name), normalise_text(text.encode(errors="replace").decode()))


def _as_a_name(name: str) -> str:
    """Return a document's name as one line of valid Unicode, or "?" if it is empty."""
    return " ".join(name.encode(errors="replace").decode().splitlines()) or "?"


def _listed(names: Sequence[str]) -> str:
    """Join the first few names with commas, and say how many more there are."""
    more = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + (f" and {more:,} more" if more > 0 else "")
