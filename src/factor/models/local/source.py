"""Finds a model's files and their version, without importing torch or transformers."""

import hashlib
import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from factor.errors import FactorError, excerpt
from factor.models.base import Memory
from factor.models.local.hub import Repository, find_repository
from factor.models.local.model_files import TEXT_FILES, weight_files
from factor.models.local.trained import CARD_FILE
from factor.records import digest

_REPOSITORY = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*")
# Weights in a second format are hashed too, since the cache keys of stored replies include them.
_OTHER_WEIGHTS = re.compile(
    r"(pytorch_)?model(-\d+-of-\d+)?\.(?(1)bin|safetensors)(\.index\.json)?"
)


@dataclass(frozen=True)
class Folder:
    """A model in a local folder. It has the interface of a Hub `Repository`."""

    path: Path
    revision: str  # a hash of the files' contents

    def tokenizer_files(self) -> Path:
        """Return the folder that holds the config and tokenizer files."""
        return self.path

    def all_files(self, notify: Callable[[str], None]) -> Path:
        """Return the folder that holds the weights and all other files. Nothing is downloaded."""
        return self.path


Source = Folder | Repository


def locate(name: str, revision: str | None, memory: Memory) -> Source:
    """Return the local folder with this name if it exists, or else the Hugging Face repository."""
    path = Path(os.path.expanduser(name))  # noqa: PTH111  (Path's raises on an unknown user)
    if os.path.isdir(path):  # noqa: PTH112  (Path's raises on an overlong name)
        if revision:
            raise FactorError(f"{name} is a folder, which has no revisions. Leave out --revision.")
        return Folder(path.resolve(), _fingerprint(path, memory))
    if not _REPOSITORY.fullmatch(name) or len(name) > 200:
        raise FactorError(
            f"There is no folder {excerpt(name, 200)!r}. Write hf/PATH for a model's folder, or "
            "hf/OWNER/NAME for a model on the Hugging Face Hub."
        )
    return find_repository(name, revision or "main", memory)


def _fingerprint(folder: Path, memory: Memory) -> str:
    """Return a hash of all files in a model's folder that can change a reply.

    The hash is remembered, and the files are read again only if their metadata has changed.
    """
    try:
        names = sorted(path.name for path in folder.iterdir())
        weights = weight_files(names, folder.joinpath)
        if CARD_FILE in names and not weights:
            raise FactorError(
                f"{folder} has no weights: its training is not finished. Wait for it, or run the "
                "same `factor train` command again."
            )
        if "config.json" not in names or not weights:
            raise FactorError(
                f"{folder} is not a model's folder: it needs config.json and model.safetensors, as "
                "`factor train` and transformers' save_pretrained write them."
            )
        others = [n for n in names if TEXT_FILES.fullmatch(n) or _OTHER_WEIGHTS.fullmatch(n)]
        files = [folder / name for name in dict.fromkeys((*weights, *others))]
        stats = [(file.name, file.stat()) for file in files]
        stamp = digest([(n, s.st_ino, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for n, s in stats])
        known = memory.get("fingerprint")
        if known and known["stamp"] == stamp:
            return str(known["hash"])
        contents = digest([(file.name, _sha256(file)) for file in files])
    except OSError as error:
        raise FactorError(f"Cannot read the model's {error.filename}: {error.strerror}.") from None
    memory.set("fingerprint", {"stamp": stamp, "hash": contents})
    return contents


def _sha256(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
