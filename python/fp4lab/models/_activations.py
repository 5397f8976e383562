"""Which of the operator's activations a transformers experts module computes, found by calling it.

Names do not tell: one model clamps before silu and another after it, with the same attributes.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import torch
from torch import Tensor

from fp4lab._packed import Gate


class Activation(NamedTuple):
    name: str
    gate: Gate | None
    limit: float | None

    def __call__(self, rows: Tensor) -> Tensor:
        if self.gate is None:
            return rows.relu() ** 2
        g, u = rows.chunk(2, -1) if self.gate == "halves" else (rows[:, 0::2], rows[:, 1::2])
        limit = math.inf if self.limit is None else self.limit
        g, u = g.clamp(max=limit), u.clamp(-limit, limit)
        if self.name == "gpt-oss":
            return g * torch.sigmoid(1.702 * g) * (u + 1)
        return g * torch.sigmoid(g) * u


def identify(experts: Any, width: int) -> Activation | None:
    """`width` is the number of rows in each expert's first matrix."""
    generator = torch.Generator().manual_seed(0)
    magnitudes = 4.0 ** torch.arange(-1, 8, device="cpu")[:, None]
    rows = magnitudes * torch.randn(len(magnitudes), width, generator=generator, device="cpu")
    if experts.has_gate:
        got = experts._apply_gate(rows.clone())
        stated = getattr(experts, "limit", None) or getattr(experts, "swiglu_limit", None)
        gates: tuple[Gate, ...] = ("halves", "interleaved")
        candidates = [
            Activation(name, gate, limit)
            for name, limits in [("silu", (None, stated)), ("gpt-oss", (stated or math.inf,))]
            for gate in gates
            for limit in limits
        ]
    else:
        got, candidates = experts.act_fn(rows.clone()), [Activation("relu2", None, None)]
    return next((each for each in candidates if torch.allclose(got, each(rows), 1e-5, 1e-5)), None)
