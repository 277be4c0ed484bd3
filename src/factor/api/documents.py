"""Reads the documents that a question is asked about."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from unicodedata import normalize

from factor.checking.reading.markup import UNSEEN
from factor.decoding import decode
from factor.errors import FactorError
from factor.runner.options import PathLike
from factor.tasks.limits import MAX_STORY_BYTES


def read_documents(paths: Sequence[PathLike]) -> dict[str, str]:
    """The text of each file, by the name that a citation gives it."""
    try:
        files = list(dict.fromkeys(file for path in paths for file in _files(Path(path))))
        if (size := sum(file.stat().st_size for file in files)) > MAX_STORY_BYTES:
            what = f"{files[0]} has" if len(files) == 1 else f"The {len(files):,} documents have"
            raise FactorError(f"{what} {size:,} bytes; the limit is {MAX_STORY_BYTES // 10**6} MB.")
        texts = {" ".join(file.as_posix().splitlines()): _text(file) for file in files}
    except OSError as error:
        raise FactorError(f"Cannot read {error.filename}: {error.strerror}.") from None
    if paths and not any(map(str.strip, texts.values())):
        raise FactorError(f"There is no text in {', '.join(map(str, paths))}.")
    return texts


def _files(path: Path) -> Iterator[Path]:
    """Those of a folder and the folders in it, but for hidden ones."""
    if not path.is_dir():
        yield path
        return
    for file in sorted(path.rglob("*")):
        is_hidden = any(part.startswith(".") for part in file.relative_to(path).parts)
        if file.is_file() and not is_hidden:
            yield file


def _text(file: Path) -> str:
    data = file.read_bytes()
    if data.startswith((b"%PDF-", b"PK\x03\x04", b"{\\rtf")):  # these may pass for text
        raise FactorError(f"{file} is a PDF, Word or other packed file. Save it as plain text.")
    text = decode(file, data).text if data else ""
    # As it looks: a name is not found if its accent is a letter apart, or a code is stuck to it.
    text = normalize("NFC", UNSEEN.sub("", text))
    return text.replace("\r\n", "\n").replace("\r", "\n")
