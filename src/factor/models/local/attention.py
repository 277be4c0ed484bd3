"""Attention in which every row of a batch reads one copy of their common prefix.

The model runs with transformers' own cache off. Each attention layer hands its new keys and values
to `_attend`, which keeps them in a `Cache` and attends over the prefix and the row's own tokens.
"""

from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import pad
from transformers import AttentionInterface

IMPLEMENTATION = "factor_shared_prefix"

# Widths are rounded up to this, because matrix kernels are compiled for each new shape.
_WIDTH_STEP = 32
# Arguments by which a layer asks for something other than plain causal attention.
_SPECIAL = ("sliding_window", "softcap", "s_aux", "sinks", "position_bias", "alibi", "head_mask")


class UnsuitedError(Exception):
    """The model's attention is of a kind that this module does not compute."""


@dataclass
class Cache:
    """Keys and values by turns, layer after layer, each (rows, heads, width, head size)."""

    tensors: list[Tensor] = field(default_factory=list)

    @property
    def width(self) -> int:
        return self.tensors[0].shape[2] if self.tensors else 0

    @property
    def bytes(self) -> int:
        return sum(tensor.nbytes for tensor in self.tensors)

    def change(self, function: Callable[[Tensor], Tensor]) -> None:
        """One tensor at a time, so that there are never two whole caches."""
        for index, tensor in enumerate(self.tensors):
            self.tensors[index] = function(tensor)

    def resize(self, width: int) -> None:
        if width != self.width:
            self.change(lambda tensor: pad(tensor, (0, 0, 0, width - tensor.shape[2])))

    def extend(self, other: "Cache") -> None:
        """Take over the other's rows."""
        if not self.tensors:
            self.tensors = other.tensors
            return
        width = max(self.width, other.width)
        self.resize(width)
        other.resize(width)
        self.change(lambda tensor: torch.cat([tensor, other.tensors.pop(0)]))

    def shrink(self, size: int, moves: dict[int, int]) -> None:
        """Keep `size` rows, after filling each hole in `moves` from the row that it names."""
        for tensor in self.tensors:
            for hole, source in moves.items():
                tensor[hole] = tensor[source]
        self.change(lambda tensor: tensor[:size])


@dataclass
class _Pass:
    prefix: Cache
    own: Cache
    width: int
    rows: Tensor  # (rows, 1)
    slots: Tensor  # (rows, new tokens): where each goes in `own`
    hidden: Tensor  # (rows, 1, 1, new tokens, width): what each may not see
    check: Callable[[], None]
    done: int = 0  # tensors used so far


_current: ContextVar[_Pass] = ContextVar("shared_prefix_pass")


def forward(
    model: Any, prefix: Cache, own: Cache, tokens: Tensor, slots: Tensor, check: Callable[[], None]
) -> Tensor:
    """Run `tokens` at `slots` after the prefix, and return each row's last logits.

    `check` is called at each layer, and may raise to abandon the pass.
    """
    width = -(-(int(slots.max()) + 1) // _WIDTH_STEP) * _WIDTH_STEP
    own.resize(width)
    tokens, slots = tokens.to(model.device), slots.to(model.device)
    hidden = torch.arange(width, device=slots.device) > slots[:, None, None, :, None]
    rows = torch.arange(len(slots), device=slots.device)[:, None]
    reset = _current.set(_Pass(prefix, own, width, rows, slots, hidden, check))
    try:
        output = model(
            input_ids=tokens, position_ids=slots + prefix.width, use_cache=False, logits_to_keep=1
        )
    finally:
        _current.reset(reset)
    if not own.tensors:
        raise UnsuitedError("its attention cannot be replaced")
    logits: Tensor = output.logits[:, -1]
    return logits


def _attend(
    module: Any, query: Tensor, key: Tensor, value: Tensor, attention_mask: Any, **options: Any
) -> tuple[Tensor, None]:
    step = _current.get()
    step.check()
    if attention_mask is not None or not getattr(module, "is_causal", True):
        raise UnsuitedError("it has its own attention mask")
    for name in _SPECIAL:
        if options.get(name) is not None:
            raise UnsuitedError(f"its attention uses {name}")

    rows, heads, new, size = query.shape
    groups = key.shape[1]
    keys, values = _remember(step, key), _remember(step, value)
    scaling = options.get("scaling") or size**-0.5
    # Heads that share keys become more queries of one head, so keys are never repeated.
    query = (query * scaling).reshape(rows, groups, -1, size)
    scores = query @ keys.mT
    scores.view(rows, groups, -1, new, step.width).masked_fill_(step.hidden, -torch.inf)

    if not step.prefix.width:
        output = scores.softmax(dim=-1) @ values
    else:
        # Likewise the rows become more queries of one row, so the prefix is never repeated.
        prefix_keys, prefix_values = step.prefix.tensors[step.done - 2 : step.done]
        on_prefix = query.transpose(0, 1).reshape(groups, -1, size) @ prefix_keys[0].mT
        on_own = scores.transpose(0, 1).reshape(groups, -1, step.width)
        weights = torch.cat([on_prefix, on_own], dim=-1).softmax(dim=-1)
        on_prefix, on_own = weights.split([step.prefix.width, step.width], dim=-1)
        output = on_own.unflatten(1, (rows, -1)).transpose(0, 1) @ values
        output += (on_prefix @ prefix_values[0]).unflatten(1, (rows, -1)).transpose(0, 1)
    return output.view(rows, heads, new, -1).transpose(1, 2).contiguous(), None


def _remember(step: _Pass, states: Tensor) -> Tensor:
    tensors = step.own.tensors
    if step.done == len(tensors):
        rows, heads, _, size = states.shape
        tensors.append(states.new_zeros(rows, heads, step.width, size))
    tensor = tensors[step.done]
    tensor[step.rows, :, step.slots] = states.transpose(1, 2)
    step.done += 1
    return tensor


AttentionInterface.register(IMPLEMENTATION, _attend)
