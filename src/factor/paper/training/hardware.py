"""Where a model is trained. Unlike its recipe, this may change when training resumes."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Hardware:
    device: str | None = None  # cpu, cuda, cuda:1, mps; by default the best here
    devices: int | None = None  # by default every GPU
    dtype: str | None = None  # bfloat16 (mixed) or float32; by default the faster
