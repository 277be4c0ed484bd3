"""The batches that were sent and whose replies are not all stored yet."""

from dataclasses import dataclass
from typing import Any

from factor.models.base import Memory
from factor.models.served.dialect import ApiRequest


@dataclass(frozen=True, slots=True)
class PendingCall:
    file: str
    cap: int
    dropped: bool


class PendingBatches:
    """Stored as {file id: {"batch": id or null, "calls": {key: [cap, dropped]}}}."""

    def __init__(self, memory: Memory, name: str) -> None:
        self._memory = memory
        self._name = name
        self._files: dict[str, dict[str, Any]] = memory.get(name) or {}
        self._file_of = {key: file for file, sent in self._files.items() for key in sent["calls"]}
        self._changed: set[str] = set()

    def __bool__(self) -> bool:
        return bool(self._file_of)

    def find(self, key: str) -> PendingCall | None:
        file = self._file_of.get(key)
        return None if file is None else PendingCall(file, *self._files[file]["calls"][key])

    def batch_of(self, file: str) -> str | None:
        batch: str | None = self._files[file]["batch"]
        return batch

    def add(self, file: str, requests: dict[str, ApiRequest]) -> None:
        calls = {key: [each.cap, each.dropped] for key, each in requests.items()}
        self._files[file] = {"batch": None, "calls": calls}
        self._file_of |= dict.fromkeys(requests, file)
        self._changed.add(file)
        self.save()

    def name(self, file: str, batch: str) -> None:
        self._files[file]["batch"] = batch
        self._changed.add(file)
        self.save()

    def settle(self, key: str) -> None:
        """Nothing more is to be had for this call from its batch."""
        if (file := self._file_of.pop(key, None)) is not None:
            del self._files[file]["calls"][key]
            self._changed.add(file)
            if not self._files[file]["calls"]:
                self.save()

    def save(self) -> None:
        if self._changed:
            # Another process may have sent batches of its own meanwhile.
            stored = self._memory.get(self._name) or {}
            stored |= {file: self._files[file] for file in self._changed}
            open_files = {file: sent for file, sent in stored.items() if sent["calls"]}
            self._memory.set(self._name, open_files or None)
            self._changed.clear()
