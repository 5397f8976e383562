"""PyTorch modules that hold packed weights."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from fp4lab import ops
from fp4lab._quantized import Quantized


class _Weights(nn.Module):
    """A packed matrix or stack, and its bias."""

    data: Tensor
    factors: Tensor | None
    bias: Tensor | None

    def __init__(self, weights: ops.Packed, bias: Tensor | None) -> None:
        super().__init__()
        if bias is not None:
            if bias.shape != weights.shape[:-1]:
                raise ValueError(
                    f"the bias is {list(bias.shape)}, but the weights are {list(weights.shape)}"
                )
            bias = bias.detach().to(weights.device, torch.bfloat16).contiguous()
        self.register_buffer("data", weights.data)
        self.register_buffer("factors", weights.factors)
        self.register_buffer("bias", bias)
        self.format, self.shape = weights.format, weights.shape
        self.divides, self.gate = weights.divides, weights.gate

    @property
    def packed(self) -> ops.Packed:
        return ops.Packed(self.data, self.factors, self.format, self.shape, self.divides, self.gate)

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> _Weights:
        """The buffers pass as bytes, so that they move with a model but are not cast with it."""
        for name, buffer in self._buffers.items():
            if buffer is not None:
                self._buffers[name] = fn(buffer.view(torch.uint8)).view(buffer.dtype)
        return self

    def extra_repr(self) -> str:
        return f"{self.format} {list(self.shape)}, bias={self.bias is not None}"


class Linear(_Weights):
    """`torch.nn.Linear` for inference, with FP4 weights [N, K]. The options are `ops.linear`'s.

    An input of another type is rounded to bf16, and the result has the input's type.
    """

    def __init__(
        self,
        weights: ops.Packed | Quantized[Any],
        bias: Tensor | None = None,
        *,
        invariant: bool = False,
        constant_weights: bool = False,
    ) -> None:
        packed = weights if isinstance(weights, ops.Packed) else ops.pack(weights)
        if len(packed.shape) != 2:
            raise ValueError(f"the weights are a stack {list(packed.shape)}, which Experts takes")
        super().__init__(packed, bias)
        self.out_features, self.in_features = packed.shape
        self.invariant, self.constant_weights = invariant, constant_weights

    def forward(self, x: Tensor) -> Tensor:
        y = ops.linear(
            x.bfloat16(),
            self.packed,
            self.bias,
            self.invariant,
            constant_weights=self.constant_weights,
        )
        return y.to(x.dtype)


class Experts(nn.Module):
    """The experts of one layer, called as transformers calls its own. The rest is as in `ops.moe`.

    `gate_up` and `down` come from `ops.pack`, which is told where the gate's rows are.
    """

    def __init__(
        self,
        gate_up: ops.Packed,
        down: ops.Packed,
        activation: str = "silu",
        *,
        limit: float | None = None,
        gate_up_bias: Tensor | None = None,
        down_bias: Tensor | None = None,
        constant_weights: bool = False,
    ) -> None:
        super().__init__()
        if not (isinstance(gate_up, ops.Packed) and isinstance(down, ops.Packed)):
            raise TypeError("gate_up and down must be results of ops.pack")
        self.gate_up, self.down = _Weights(gate_up, gate_up_bias), _Weights(down, down_bias)
        self.num_experts = gate_up.shape[0]
        self.activation, self.limit, self.constant_weights = activation, limit, constant_weights

    def forward(self, hidden_states: Tensor, top_k_index: Tensor, top_k_weights: Tensor) -> Tensor:
        y = ops.moe(
            hidden_states.bfloat16(),
            top_k_index,
            top_k_weights if top_k_weights.dtype == torch.bfloat16 else top_k_weights.float(),
            self.gate_up.packed,
            self.down.packed,
            self.activation,
            limit=self.limit,
            gate_up_bias=self.gate_up.bias,
            down_bias=self.down.bias,
            constant_weights=self.constant_weights,
        )
        return y.to(hidden_states.dtype)

    def extra_repr(self) -> str:
        return f"activation={self.activation}, limit={self.limit}"
