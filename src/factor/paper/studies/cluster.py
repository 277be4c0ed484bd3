"""This module trains several models at once on Ray. They are evaluated later, in this process."""

import logging
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

from factor.catalog.tasks import make_task
from factor.errors import FactorError, excerpt
from factor.paper.training.fit import fit, require_extra, require_training
from factor.paper.training.hardware import Hardware
from factor.paper.training.recipe import Recipe
from factor.paper.training.splits import DataSplit
from factor.tasks.task import Task

LOCAL = "local"
_LOCAL_SETTINGS = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # Despite its name, this holds on Linux too: it keeps every Ray server on loopback.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    # Under `uv run`, Ray would copy the working folder to each worker and install it again.
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    "RAY_worker_niceness": "0",  # at its default of 15, any other busy program starves the trials
}


def train_on_ray(
    address: str,
    task: Task,
    trials: Mapping[Path, Recipe],
    hardware: Hardware,
    notify: Callable[[str], None],
) -> None:
    """Train each recipe in `trials` into its folder, in parallel on Ray, and wait for all.

    `address` is the Ray cluster's, or "local". Each trial takes one core, and one GPU if the
    cluster has any and `hardware` does not ask for the CPU.
    """
    require_extra("ray", "ray")
    require_training()
    models_folder = next(iter(trials)).parent.resolve()
    models_folder.mkdir(parents=True, exist_ok=True)
    with _connected(address) as ray, NamedTemporaryFile(dir=models_folder, prefix=".") as marker:
        gpus = int(hardware.device != "cpu" and ray.cluster_resources().get("GPU", 0) > 0)
        remote = ray.remote(num_cpus=1, num_gpus=gpus)(_trial)
        settings = task.settings.model_dump()
        alone = Hardware(None if gpus else "cpu", 1, hardware.dtype)
        waiting = [
            remote.remote(task.name, settings, recipe, folder.resolve(), alone, Path(marker.name))
            for folder, recipe in trials.items()
        ]
        notify(f"Training {len(trials)} trials on Ray.")
        try:
            while waiting:
                [done], waiting = ray.wait(waiting)
                ray.get(done)
                notify(f"  {len(trials) - len(waiting)} of {len(trials)} trained")
        except ray.exceptions.RayError as error:
            cause = getattr(error, "cause", error)
            if isinstance(cause, FactorError):
                raise FactorError(str(cause)) from None
            raise FactorError(
                f"A trial failed on Ray: {excerpt(' '.join(str(cause).split()), 200)} Check that "
                "every node has this version of factor and its train extra. Finished trials are "
                "kept."
            ) from error
        finally:
            for trial in waiting:
                ray.cancel(trial, force=True)


def _trial(
    name: str,
    settings: dict[str, Any],
    recipe: Recipe,
    folder: Path,
    hardware: Hardware,
    marker: Path,
) -> None:
    """Train one recipe on a Ray worker, for the task with this `name` and these `settings`.

    `marker` is a file that the driver created. If it is not visible, the folder is not shared.
    """
    if not marker.exists():
        raise FactorError(
            f"A Ray node cannot see {marker.parent}. Give -o a folder that every node shares."
        )
    split = DataSplit(make_task(name, settings), recipe)
    fit(recipe, split, folder, hardware, lambda _: None, progress=False)


@contextmanager
def _connected(address: str) -> Iterator[Any]:
    """Connect to Ray, or start it locally, and yield the `ray` module. Disconnect afterwards.

    A connection that the caller already has is reused, and left open.
    """
    with _environment(_LOCAL_SETTINGS if address == LOCAL else {}):
        import ray

        if ray.is_initialized():  # the caller's own connection
            yield ray
            return
        options: dict[str, Any] = {"logging_level": logging.ERROR, "log_to_driver": False}
        try:
            if address == LOCAL:
                _start_on_loopback(ray, options)
            else:
                ray.init(address, **options)
        except (OSError, ValueError, RuntimeError, ImportError) as error:
            raise FactorError(
                f"Cannot use Ray at {address!r}: {excerpt(str(error), 160)} Give the head node's "
                f"HOST:PORT, or --ray {LOCAL}."
            ) from error
        try:
            yield ray
        finally:
            ray.shutdown()


def _start_on_loopback(ray: Any, options: dict[str, Any]) -> None:
    """Start a local Ray that listens only on 127.0.0.1, and runs no API server.

    Ray has no option for either, so its internals are patched while it starts.
    """
    from ray._private import ray_constants
    from ray._private.node import Node

    usual = Node.start_api_server, ray_constants.ENABLE_RAY_CLUSTER
    # Even with no dashboard and no usage reports, Ray starts their server, which asks the cloud
    # providers' metadata addresses where it is. Trials do not need it.
    Node.start_api_server = lambda *_, **__: None  # type: ignore[method-assign]
    ray_constants.ENABLE_RAY_CLUSTER = False  # read at import, which may have been earlier
    try:
        ray.init(LOCAL, include_dashboard=False, _node_ip_address="127.0.0.1", **options)
    finally:
        Node.start_api_server, ray_constants.ENABLE_RAY_CLUSTER = usual  # type: ignore[method-assign]


@contextmanager
def _environment(settings: Mapping[str, str]) -> Iterator[None]:
    """Set environment variables inside a `with` block, and restore them afterwards."""
    before = {name: os.environ[name] for name in settings if name in os.environ}
    os.environ.update(settings)
    try:
        yield
    finally:
        for name in settings:
            os.environ.pop(name, None)
        os.environ.update(before)
