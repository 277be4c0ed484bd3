"""Tracks submitted batches until their replies are stored, so that a later run can resume."""

from dataclasses import dataclass
from typing import Any

from factor.models.base import Memory
from factor.models.served.dialect import ApiRequest


@dataclass(frozen=True, slots=True)
class PendingCall:
    """A call in a submitted batch: its input file id, token cap, and if a field was dropped."""

    file: str
    cap: int
    dropped: bool


class PendingBatches:
    """The persistent record of submitted batches whose replies are not all stored yet.

    It is stored as {file id: {"batch": id or null, "calls": {key: [cap, dropped]}}}.
    """

    def __init__(self, memory: Memory, name: str) -> None:
        self._memory = memory
        self._name = name
        self._files: dict[str, dict[str, Any]] = memory.get(name) or {}
        self._file_of = {key: file for file, sent in self._files.items() for key in sent["calls"]}
        self._changed: set[str] = set()

    def __bool__(self) -> bool:
        """Return whether any call is still pending."""
        return bool(self._file_of)

    def find(self, key: str) -> PendingCall | None:
        """Return the pending call with this cache key, or None if it is in no batch."""
        file = self._file_of.get(key)
        return None if file is None else PendingCall(file, *self._files[file]["calls"][key])

    def batch_of(self, file: str) -> str | None:
        """Return the id of the batch for this input file id, or None if none was recorded."""
        batch: str | None = self._files[file]["batch"]
        return batch

    def add(self, file: str, requests: dict[str, ApiRequest]) -> None:
        """Record an uploaded input file and its requests, by cache key, and save at once."""
        calls = {key: [each.cap, each.dropped] for key, each in requests.items()}
        self._files[file] = {"batch": None, "calls": calls}
        self._file_of |= dict.fromkeys(requests, file)
        self._changed.add(file)
        self.save()

    def name(self, file: str, batch: str) -> None:
        """Record the id of the batch that was started from this input file, and save at once."""
        self._files[file]["batch"] = batch
        self._changed.add(file)
        self.save()

    def settle(self, key: str) -> None:
        """Remove the call with this cache key from the record of calls awaiting batch results."""
        if (file := self._file_of.pop(key, None)) is not None:
            del self._files[file]["calls"][key]
            self._changed.add(file)
            if not self._files[file]["calls"]:
                self.save()

    def save(self) -> None:
        """Write the changed entries to the store, and drop files with no pending calls."""
        if self._changed:
            # Another process may have sent batches of its own meanwhile.
            stored = self._memory.get(self._name) or {}
            stored |= {file: self._files[file] for file in self._changed}
            open_files = {file: sent for file, sent in stored.items() if sent["calls"]}
            self._memory.set(self._name, open_files or None)
            self._changed.clear()
