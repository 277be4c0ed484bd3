"""Where a model's files are, and which version they are. Imports neither torch nor transformers."""

import hashlib
import logging
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from factor.errors import FactorError, excerpt
from factor.models.base import Memory
from factor.models.local.threads import spin_briefly
from factor.models.local.trained import CARD_FILE
from factor.records import digest

_WEIGHTS = (
    re.compile(r"model(-\d+-of-\d+)?\.safetensors(\.index\.json)?"),
    re.compile(r"pytorch_model(-\d+-of-\d+)?\.bin(\.index\.json)?"),
)
_TEXT_FILES = re.compile(
    r"(config|generation_config|tokenizer|tokenizer_config|special_tokens_map|added_tokens|vocab"
    r"|chat_template|factor)\.json|(merges|vocab)\.txt|chat_template\.jinja|[^/]+\.model"
)
_REPOSITORY = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*")
_COMMIT = re.compile(r"[0-9a-f]{40}")


def require_libraries() -> None:
    spin_briefly()
    missing = [name for name in ("torch", "transformers") if find_spec(name) is None]
    if missing:
        raise FactorError(
            f"An hf/ model runs in this process and needs {' and '.join(missing)}. In a clone of "
            'factor, run: pip install ".[local]". Or name a model that needs no more: '
            "--model openai/NAME (add --base-url for your own server), or the simulated "
            "--model sim/oracle."
        )


@dataclass(frozen=True)
class Folder:
    path: Path
    revision: str  # a hash of the files' contents

    def tokenizer_files(self) -> Path:
        return self.path

    def all_files(self, notify: Callable[[str], None]) -> Path:
        return self.path


@dataclass(frozen=True)
class Repository:
    name: str
    revision: str  # a commit

    @property
    def path(self) -> Path:
        return _cache_of(self.name) / "snapshots" / self.revision

    def tokenizer_files(self) -> Path:
        """Fetch everything but the weights, unless the download was finished before."""
        if not (self._has_weights() and self._has_tokenizer()):
            try:
                self._fetch([name for name in self._sizes() if _TEXT_FILES.fullmatch(name)])
            except FactorError:
                if not self._has_tokenizer():  # enough for a dry run without a network
                    raise
        return self.path

    def all_files(self, notify: Callable[[str], None]) -> Path:
        self.tokenizer_files()
        if not self._has_weights():
            sizes = self._sizes()
            names = _weight_files(list(sizes))
            if not names:
                raise FactorError(
                    f"{self.name} holds no weights that transformers can load. Serve a GGUF model "
                    "with llama.cpp or Ollama, and merge an adapter into its base model first."
                )
            megabytes = sum(sizes[name] for name in names) / 1e6
            notify(f"Downloading {self.name} ({megabytes:,.0f} MB), this once.")
            self._fetch(names, progress=True)
        return self.path

    def _has_tokenizer(self) -> bool:
        return (self.path / "config.json").exists() and (self.path / "tokenizer.json").exists()

    def _has_weights(self) -> bool:
        names = _weight_files([path.name for path in self.path.glob("*")])
        shards = re.search(r"-of-(\d+)", " ".join(names))
        return len(names) == (int(shards[1]) + 1 if shards else 1) and "index" not in names[0]

    def _sizes(self) -> dict[str, int]:
        from huggingface_hub import HfApi, RepoFile

        with _hub_errors(self.name, self.revision):
            entries = HfApi().list_repo_tree(self.name, revision=self.revision)
            return {entry.path: entry.size for entry in entries if isinstance(entry, RepoFile)}

    def _fetch(self, names: list[str], *, progress: bool = False) -> None:
        for name in names:
            _download(self.name, name, self.revision, progress=progress)


Source = Folder | Repository


def locate(name: str, revision: str | None, memory: Memory) -> Source:
    """A folder if there is one by that name, or else a repository on the Hugging Face Hub."""
    path = Path(os.path.expanduser(name))  # noqa: PTH111  (Path's raises on an unknown user)
    if os.path.isdir(path):  # noqa: PTH112  (Path's raises on an overlong name)
        if revision:
            raise FactorError(f"{name} is a folder, and a folder has no revisions. Leave it out.")
        return Folder(path.resolve(), _fingerprint(path, memory))
    if not _REPOSITORY.fullmatch(name) or len(name) > 200:
        raise FactorError(
            f"There is no folder {excerpt(name, 200)!r}. Write hf/PATH for a model's folder, or "
            "hf/OWNER/NAME for a model on the Hugging Face Hub."
        )
    return Repository(name, _commit(name, revision or "main", memory))


def _commit(name: str, revision: str, memory: Memory) -> str:
    """Ask the Hub only when nothing here knows, so that a cached run opens no socket."""
    if _COMMIT.fullmatch(revision):
        return revision
    reference = _cache_of(name) / "refs" / revision
    remembered = memory.get(f"commit {revision}")
    commit = reference.read_text().strip() if reference.is_file() else remembered
    if not commit:
        require_libraries()
        commit = _download(name, "config.json", revision, progress=False).parent.name
        # A trained model's card sets its format, which must be known before the first cache key.
        Repository(name, commit).tokenizer_files()
    if commit != remembered:
        memory.set(f"commit {revision}", commit)
    return str(commit)


def _cache_of(name: str) -> Path:
    try:
        from huggingface_hub.constants import HF_HUB_CACHE
    except ImportError:  # a bare install can still reuse cached replies
        cache = Path.home() / ".cache" / "huggingface" / "hub"
    else:
        cache = Path(HF_HUB_CACHE)
    return cache / f"models--{name.replace('/', '--')}"


def _weight_files(names: list[str]) -> list[str]:
    for pattern in _WEIGHTS:
        if found := sorted(filter(pattern.fullmatch, names)):
            return [name for name in found if "-of-" not in name and "index" not in name] or found
    return []


def _fingerprint(folder: Path, memory: Memory) -> str:
    """Hash every file that can change a reply. They are read again only if they were touched."""
    try:
        names = sorted(path.name for path in folder.iterdir())
        if CARD_FILE in names and not _weight_files(names):
            raise FactorError(
                f"{folder} has no weights: its training is not finished. Wait for it, or give the "
                "same `factor train` command again."
            )
        if "config.json" not in names or not _weight_files(names):
            raise FactorError(
                f"{folder} is not a model's folder: it needs config.json and model.safetensors, as "
                "`factor train` and transformers' save_pretrained write them."
            )
        files = [folder / name for name in (*_weight_files(names), *names)]
        files = [file for file in dict.fromkeys(files) if _affects_replies(file.name)]
        stats = [(file.name, file.stat()) for file in files]
        stamp = digest([(n, s.st_ino, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for n, s in stats])
        known = memory.get("fingerprint")
        if known and known["stamp"] == stamp:
            return str(known["hash"])
        contents = digest([(file.name, _sha256(file)) for file in files])
    except OSError as error:
        raise FactorError(f"Cannot read the model in {folder}: {error.strerror}.") from None
    memory.set("fingerprint", {"stamp": stamp, "hash": contents})
    return contents


def _affects_replies(name: str) -> bool:
    return any(pattern.fullmatch(name) for pattern in (*_WEIGHTS, _TEXT_FILES))


def _sha256(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _download(name: str, file: str, revision: str, *, progress: bool) -> Path:
    from huggingface_hub import hf_hub_download

    from factor.models.local.progress import download_bar

    with _hub_errors(name, revision):
        bar = download_bar(shown=progress)
        return Path(hf_hub_download(name, file, revision=revision, tqdm_class=bar))


@contextmanager
def _hub_errors(name: str, revision: str) -> Iterator[None]:
    from huggingface_hub import errors

    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    try:
        yield
    except Exception as error:
        cause = error.__cause__ if isinstance(error, errors.LocalEntryNotFoundError) else error
        status = getattr(getattr(cause, "response", None), "status_code", None)
        if isinstance(cause, errors.GatedRepoError):
            advice = "it is gated. Accept its terms on the Hugging Face Hub, then set HF_TOKEN."
        elif isinstance(cause, errors.RevisionNotFoundError):
            advice = f"it has no revision {revision!r}. Name a branch, a tag or a commit."
        elif isinstance(cause, errors.RemoteEntryNotFoundError):
            advice = "it has no config.json, so it is not a transformers model."
        elif status in (401, 403, 404) or isinstance(cause, errors.HFValidationError):
            advice = (
                "there is no such folder, and the Hugging Face Hub has no such model or refuses "
                "it. Check the spelling; for a private model, set HF_TOKEN."
            )
        elif isinstance(cause, OSError) and cause.strerror and cause.filename:
            advice = f"{cause.strerror}: {cause.filename}. Set HF_HOME to a folder with room."
        else:
            advice = (
                f"the Hugging Face Hub cannot be reached ({excerpt(str(cause or error), 80)}). "
                "Go online and unset HF_HUB_OFFLINE, or name a folder as hf/PATH."
            )
        raise FactorError(f"Cannot get the model {name}: {advice}") from error
