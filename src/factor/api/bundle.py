"""Finds what RUN names: a run in the store, a bundle's file, or a run recorded with factor."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from factor.api.options import PathLike
from factor.catalog.files import bundled_root
from factor.errors import FactorError, unknown
from factor.records import Run
from factor.store import runs
from factor.store.bundle import SUFFIX, is_bundle, open_bundle, run_id
from factor.store.database import Store, store_path


def recorded_runs() -> dict[str, Path]:
    """The bundles that come with factor, by name."""
    folder = bundled_root() / "runs" / "recorded"
    return {path.stem: path for path in sorted(folder.glob(f"*{SUFFIX}"))}


def open_store(path: PathLike | None) -> Store:
    return open_bundle(Path(path)) if path and is_bundle(Path(path)) else Store(path)


@contextmanager
def opened(name: PathLike, db: PathLike | None) -> Iterator[tuple[Store, Run]]:
    name = os.fspath(name)
    bundle = _bundle_named(name)
    with ExitStack() as stack:
        try:
            store = stack.enter_context(
                open_bundle(bundle) if bundle else open_store(store_path(db))
            )
            run = runs.find_run(store, "latest" if bundle else name)
        except FactorError:
            # What is printed about a recorded run names it by its id.
            bundle = next((p for p in recorded_runs().values() if run_id(p) == name), None)
            if bundle is None:
                raise
            store = stack.enter_context(open_bundle(bundle))
            run = runs.find_run(store, name)
        yield store, run


def _bundle_named(name: str) -> Path | None:
    """Ids are hexadecimal, so nothing else that RUN may be is mistaken for one."""
    path, recorded = Path(name), recorded_runs()
    if name == "latest" or not name.lower().strip("0123456789abcdef"):
        return path if name != "latest" and is_bundle(path) else None
    if os.path.isfile(path):  # noqa: PTH113 (a name that is too long is no error here)
        return path
    if path.parent.as_posix() in (".", "runs/recorded") and path.suffix in ("", SUFFIX):
        if path.stem in recorded:
            return recorded[path.stem]
        if recorded and not path.suffix:
            error = unknown("run", name, ["latest", *recorded])
            raise FactorError(f"{error} Or give an id from `factor list`, or a bundle's path.")
    return path if path.suffix or len(path.parts) > 1 else None
