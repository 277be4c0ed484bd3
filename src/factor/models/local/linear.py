"""Provides linear layers that run faster on a CPU than torch's default."""

from functools import cached_property
from typing import Any

import torch
from torch import Tensor

# These operators are torch's own, and may go in a later release. MKL marks a build for x86.
_ONEDNN: Any = torch.ops.mkldnn
_CAN_PACK = torch.backends.mkl.is_available() and all(
    hasattr(_ONEDNN, name) for name in ("_reorder_linear_weight", "_linear_pointwise")
)
_USUAL_ROWS = 256  # the layout is chosen for this many, and suits fewer too


def _can_pack(dtype: torch.dtype) -> bool:
    """Return whether oneDNN can prepack linear weights of this dtype on this machine."""
    if not _CAN_PACK or dtype == torch.float32:
        return _CAN_PACK
    return dtype == torch.bfloat16 and bool(_ONEDNN._is_mkldnn_bf16_supported())


class PackedLinear(torch.nn.Module):
    """A linear layer whose weights are prepacked in the layout that oneDNN's kernels read.

    A plain matmul repacks them at every step, which for a small batch takes longer than the
    arithmetic.
    """

    def __init__(self, layer: torch.nn.Linear) -> None:
        super().__init__()
        self.in_features, self.out_features = layer.in_features, layer.out_features
        self.bias = layer.bias
        self._packed: Tensor = _ONEDNN._reorder_linear_weight(layer.weight, _USUAL_ROWS)

    @cached_property
    def weight(self) -> Tensor:
        """Return an unpacked copy of the weights, for the few models that read them directly."""
        return self._packed.to_dense()

    def forward(self, input: Tensor) -> Tensor:
        """Apply the linear layer to `input`, using oneDNN and the prepacked weights."""
        rows = input.reshape(-1, self.in_features).contiguous()  # strided, it is 100 times slower
        output: Tensor = _ONEDNN._linear_pointwise(rows, self._packed, self.bias, "none", [], "")
        return output.view(*input.shape[:-1], self.out_features)


class FlatLinear(torch.nn.Linear):
    """A linear layer that flattens its input to two dimensions first.

    Given a slice of each row, as the output layer is, torch would otherwise copy the weights once
    for every row.
    """

    def forward(self, input: Tensor) -> Tensor:
        """Apply the linear layer to `input` flattened to 2-D, and restore the leading shape."""
        output = super().forward(input.reshape(-1, self.in_features))
        return output.view(*input.shape[:-1], self.out_features)


def use_quick_layers(model: Any) -> None:
    """Replace a CPU model's linear layers, in place, with faster ones.

    Afterwards `parameters()` may lack the linear layers' weights.
    """
    if model.device.type != "cpu":
        return
    # By name, so that each layer's old weights are freed before the next is packed.
    for name in [name for name, each in model.named_modules() if type(each) is torch.nn.Linear]:
        layer = model.get_submodule(name)
        if _can_pack(layer.weight.dtype):
            model.set_submodule(name, PackedLinear(layer))
        else:
            layer.__class__ = FlatLinear
