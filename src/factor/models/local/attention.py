"""Implements attention in which all rows of a batch share one KV cache of their common prefix.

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
# Unlike the public function, this also returns each query's log-sum-exp. It is private to torch,
# and may be removed.
_FUSED: Any = getattr(torch, "_scaled_dot_product_flash_attention_for_cpu", None)


class UnsuitedError(Exception):
    """Raised when a model cannot use shared-prefix attention. The message says why."""


@dataclass
class Cache:
    """A KV cache, as a list that alternates keys and values, layer after layer.

    Each tensor has the shape (rows, heads, width, head size).
    """

    tensors: list[Tensor] = field(default_factory=list)

    @property
    def width(self) -> int:
        """Return the number of token positions that each row has room for."""
        return self.tensors[0].shape[2] if self.tensors else 0

    @property
    def bytes(self) -> int:
        """Return the memory that the cached tensors take, in bytes."""
        return sum(tensor.nbytes for tensor in self.tensors)

    def change(self, function: Callable[[Tensor], Tensor]) -> None:
        """Replace each tensor by `function(tensor)`, one at a time to keep peak memory low."""
        for index, tensor in enumerate(self.tensors):
            self.tensors[index] = function(tensor)

    def resize(self, width: int) -> None:
        """Zero-pad or truncate every row to `width` token positions."""
        if width != self.width:
            self.change(lambda tensor: pad(tensor, (0, 0, 0, width - tensor.shape[2])))

    def extend(self, other: "Cache") -> None:
        """Move the other cache's rows to the end of this one. `other` must not be used again."""
        if not self.tensors:
            self.tensors = other.tensors
            return
        width = max(self.width, other.width)
        self.resize(width)
        other.resize(width)
        self.change(lambda tensor: _appended(tensor, other.tensors.pop(0)))

    def shrink(self, size: int, moves: dict[int, int]) -> None:
        """Copy rows as `moves` says (destination: source), and then keep the first `size` rows."""
        for tensor in self.tensors:
            for hole, source in moves.items():
                tensor[hole] = tensor[source]
        self.change(lambda tensor: tensor[:size])


def _appended(tensor: Tensor, rows: Tensor) -> Tensor:
    """Return the tensor with `rows` appended along the batch dimension, resizing it in place.

    This reuses the storage that finished rows have left, so that little is copied.
    """
    size = len(tensor)
    tensor = tensor.contiguous().resize_(size + len(rows), *rows.shape[1:])
    tensor[size:] = rows
    return tensor


@dataclass
class _Pass:
    """The state that all attention layers share during one forward pass."""

    prefix: Cache
    own: Cache
    width: int
    rows: Tensor  # (rows, 1)
    slots: Tensor  # (rows, new tokens): where each goes in `own`
    hidden: Tensor  # (rows, 1, new tokens, width): what each may not see
    check: Callable[[], None]
    done: int = 0  # tensors used so far
    mask: Tensor | None = None  # `hidden`, as an additive attention mask
    scores: Tensor | None = None  # reused by every layer: allocation costs more than the arithmetic


_current: ContextVar[_Pass] = ContextVar("shared_prefix_pass")


def forward(
    model: Any,
    prefix: Cache,
    own: Cache,
    tokens: Tensor,
    slots: Tensor,
    check: Callable[[], None],
    keep: int = 1,
) -> Tensor:
    """Run one forward pass over `tokens`, and return each row's last `keep` logits.

    `prefix` is the shared KV cache. `own` is the per-row KV cache, and `slots` gives each token's
    position in it. `check` is called at each layer, and may raise to abandon the pass.
    """
    width = -(-(int(slots.max()) + 1) // _WIDTH_STEP) * _WIDTH_STEP
    own.resize(width)
    tokens, slots = tokens.to(model.device), slots.to(model.device)
    hidden = torch.arange(width, device=slots.device) > slots[:, None, :, None]
    rows = torch.arange(len(slots), device=slots.device)[:, None]
    reset = _current.set(_Pass(prefix, own, width, rows, slots, hidden, check))
    try:
        places = slots + prefix.width
        output = model(input_ids=tokens, position_ids=places, use_cache=False, logits_to_keep=keep)
    finally:
        _current.reset(reset)
    if not own.tensors:
        raise UnsuitedError("its attention cannot be replaced")
    logits: Tensor = output.logits[:, -keep:]
    return logits


def _attend(
    module: Any, query: Tensor, key: Tensor, value: Tensor, attention_mask: Any, **options: Any
) -> tuple[Tensor, None]:
    """Compute one layer's attention over the shared prefix and each row's own KV cache.

    transformers calls this in place of its own attention. It stores the new keys and values, and
    returns the output and None for the attention weights.
    """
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
    prefix = step.prefix.tensors[step.done - 2 : step.done] if step.prefix.width else None
    output, own_total = _attend_over(step, query, keys, values, _mask(step, query))
    if prefix:
        # Attend to the prefix and the row's own tokens separately, and merge by log-sum-exp.
        shared, shared_total = _attend_over(step, _as_one_row(query), prefix[0], prefix[1])
        share = (own_total - _as_rows(shared_total, rows)).sigmoid().to(output.dtype)
        output = torch.lerp(_as_rows(shared, rows), output, share[..., None])
    return output.reshape(rows, heads, new, -1).transpose(1, 2).contiguous(), None


def _mask(step: _Pass, query: Tensor) -> Tensor:
    """Return the additive causal attention mask for the tokens after the shared prefix.

    It is built once in a forward pass, and reused across layers.
    """
    if step.mask is None or step.mask.shape[2] != query.shape[2]:
        hidden = step.hidden.repeat(1, 1, query.shape[2] // step.slots.shape[1], 1)
        step.mask = query.new_zeros(hidden.shape).masked_fill_(hidden, -torch.inf)
    return step.mask


def _attend_over(
    step: _Pass, query: Tensor, keys: Tensor, values: Tensor, mask: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """Return the attention output for pre-scaled queries, and each query's log-sum-exp."""
    # In 16 bits the fused kernel does without the processor's own 16-bit products, and is slower.
    if _FUSED and query.is_cpu and query.dtype == torch.float32 and keys.shape == values.shape:
        fused: tuple[Tensor, Tensor] = _FUSED(query, keys, values, attn_mask=mask, scale=1.0)
        return fused
    shape = torch.Size([*query.shape[:-1], keys.shape[2]])
    if step.scores is None or len(step.scores) < shape.numel():
        step.scores = query.new_empty(shape.numel())
    scores = torch.matmul(query, keys.mT, out=step.scores[: shape.numel()].view(shape))
    if mask is not None:
        scores += mask
    best = scores.amax(dim=-1)
    weights = torch.softmax(scores, dim=-1, out=scores)
    return weights @ values, best.float() - _heaviest(weights).float().log()


def _heaviest(weights: Tensor) -> Tensor:
    """Return the maximum attention weight along the last dimension.

    16-bit floats are compared as integers, which is much faster. Non-negative floats sort in the
    same order as their bits.
    """
    if weights.itemsize != 2:
        return weights.amax(dim=-1)
    return weights.view(torch.int16).amax(dim=-1).view(weights.dtype)


def _as_one_row(tensor: Tensor) -> Tensor:
    """Fold the batch dimension into the query dimension, so that the prefix is never repeated."""
    return tensor.transpose(0, 1).flatten(1, 2)[None]


def _as_rows(tensor: Tensor, rows: int) -> Tensor:
    """Undo `_as_one_row`: split the query dimension back into a batch of `rows` rows."""
    return torch.unflatten(tensor[0], 1, (rows, -1)).transpose(0, 1)


def _remember(step: _Pass, states: Tensor) -> Tensor:
    """Write a layer's new keys or values into the per-row KV cache, and return that tensor."""
    tensors = step.own.tensors
    if step.done == len(tensors):
        rows, heads, _, size = states.shape
        tensors.append(states.new_zeros(rows, heads, step.width, size))
    tensor = tensors[step.done]
    tensor[step.rows, :, step.slots] = states.transpose(1, 2)
    step.done += 1
    return tensor


AttentionInterface.register(IMPLEMENTATION, _attend)
