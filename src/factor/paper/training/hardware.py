"""This module defines the hardware settings for training."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Hardware:
    """The devices and precision to train with. Unlike a recipe, they may change on resuming."""

    device: str | None = None  # cpu, cuda, cuda:1, mps; by default the best here
    devices: int | None = None  # by default every GPU
    dtype: str | None = None  # bfloat16 (mixed) or float32; by default the faster
