"""Finds and downloads models on the Hugging Face Hub, using only huggingface_hub."""

import glob
import logging
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from factor.errors import FactorError, excerpt
from factor.models.base import Memory
from factor.models.local.libraries import require_libraries
from factor.models.local.model_files import TEXT_FILES, weight_files

_COMMIT = re.compile(r"[0-9a-f]{40}")


@dataclass(frozen=True)
class Repository:
    """One revision of a model on the Hugging Face Hub."""

    name: str
    revision: str  # a commit

    @property
    def path(self) -> Path | None:
        """Return the model's folder in the local Hub cache, or None if it is not there yet."""
        return _cached_folder(self.name, self.revision)

    def tokenizer_files(self) -> Path:
        """Download the config and tokenizer files if necessary, and return their folder."""
        if not (self._has_weights() and self._has_tokenizer()):
            try:
                self._download([name for name in self._sizes() if TEXT_FILES.fullmatch(name)])
            except FactorError:
                if not self._has_tokenizer():  # enough for a dry run without a network
                    raise
        return self.path or self._fetch("config.json").parent

    def all_files(self, notify: Callable[[str], None]) -> Path:
        """Download the weights and all other needed files if necessary, and return their folder."""
        folder = self.tokenizer_files()
        if not self._has_weights():
            sizes = self._sizes()
            names = weight_files(sizes, self._fetch)
            if not names or not sizes.keys() >= set(names):
                raise FactorError(
                    f"{self.name} holds no weights that transformers can load. Serve a GGUF model "
                    "with llama.cpp or Ollama, and merge an adapter into its base model first."
                )
            megabytes = sum(sizes[name] for name in names) / 1e6
            notify(f"Downloading {self.name} ({megabytes:,.0f} MB), this once.")
            self._download(names, progress=True)
        return folder

    def _has_tokenizer(self) -> bool:
        """Return whether `tokenizer.json` is in the local cache."""
        return (folder := self.path) is not None and (folder / "tokenizer.json").exists()

    def _has_weights(self) -> bool:
        """Return whether all weight files are in the local cache."""
        if (folder := self.path) is None:
            return False
        names = weight_files([each.name for each in folder.iterdir()], folder.joinpath)
        return bool(names) and all((folder / name).exists() for name in names)

    def _sizes(self) -> dict[str, int]:
        """Ask the Hub for the size in bytes of each top-level file, by file name."""
        from huggingface_hub import HfApi, RepoFile

        with _hub_errors(self.name, self.revision):
            entries = HfApi().list_repo_tree(self.name, revision=self.revision)
            return {entry.path: entry.size for entry in entries if isinstance(entry, RepoFile)}

    def _fetch(self, file: str) -> Path:
        """Download one file, and return its path in the local cache."""
        return self._download([file]) / file

    def _download(self, files: list[str], *, progress: bool = False) -> Path:
        """Download these files, and return the model's folder in the local cache."""
        from huggingface_hub import snapshot_download

        from factor.models.local.progress import download_bar

        with _hub_errors(self.name, self.revision):
            folder = snapshot_download(
                self.name,
                revision=self.revision,
                allow_patterns=list(map(glob.escape, files)),
                tqdm_class=download_bar(shown=progress),
            )
        return Path(folder)


def find_repository(name: str, revision: str, memory: Memory) -> Repository:
    """Resolve a model's branch, tag or commit to a `Repository` that is pinned to a commit.

    The Hub is asked only if the commit is not known locally, so that a cached run opens no socket.
    """
    if _COMMIT.fullmatch(revision):
        return Repository(name, revision)
    remembered = memory.get(f"commit {revision}")
    cached = _cached_folder(name, revision)
    commit = cached.name if cached else remembered
    if not commit:
        require_libraries()
        config = Repository(name, revision)._fetch("config.json")
        if not config.exists():
            raise FactorError(
                f"Cannot get the model {name}: it has no config.json, so it is not a "
                "transformers model."
            )
        commit = config.parent.name
        # A trained model's card sets its format, which must be known before the first cache key.
        Repository(name, commit).tokenizer_files()
    if commit != remembered:
        memory.set(f"commit {revision}", commit)
    return Repository(name, commit)


def _cached_folder(name: str, revision: str) -> Path | None:
    """Return the folder of this model revision in the local Hub cache, or None if it is absent."""
    try:
        from huggingface_hub import try_to_load_from_cache
    except ImportError:  # a bare install can still reuse stored replies
        return None
    with _hub_errors(name, revision):
        config = try_to_load_from_cache(name, "config.json", revision=revision)
    return Path(config).parent if isinstance(config, str) else None


@contextmanager
def _hub_errors(name: str, revision: str) -> Iterator[None]:
    """Turn any error in the block into a FactorError that says how to get the model."""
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
