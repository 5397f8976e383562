"""Whose experts run in the model."""

# PyTorch has no types where it is not installed.
# mypy: allow-subclassing-any

import importlib
from collections.abc import Iterator
from typing import Any

import torch
from figures import Role
from seeded import Stacks
from transformers.integrations.mxfp4 import convert_moe_packed_tensors

from fp4lab import models, ops

OURS, STOCK, HUMMING = "fp4lab", "stock", "Humming"
TOP, LIMIT = 4, 7.0


class Contender:
    role: Role = "peer"
    compiles = False  # kernels as it meets each number of tokens, into a cache on disk

    def experts(self, stock: Any, stacks: Stacks) -> Any:
        """The module that takes the place of transformers' `stock`."""
        raise NotImplementedError

    def modes(self, model: Any, tokens: int) -> Iterator[str]:
        """Puts the model in each mode that is worth timing. The fastest counts."""
        yield ""


class Ours(Contender):
    role = "ours"

    def experts(self, stock: Any, stacks: Stacks) -> Any:
        return models.Experts(
            ops.pack(stacks.gate_up, gate="interleaved"),
            ops.pack(stacks.down),
            "gpt-oss",
            gate_up_bias=stacks.gate_up_bias,
            down_bias=stacks.down_bias,
            constant_weights=True,
        )


class Stock(Contender):
    """What transformers makes of gpt-oss without kernels from the Hub: experts in bf16."""

    role = "baseline"

    def experts(self, stock: Any, stacks: Stacks) -> Any:
        for name in ("gate_up", "down"):
            q = getattr(stacks, name)
            values = convert_moe_packed_tensors(q.data.unflatten(-1, (-1, 16)), q.scales)
            getattr(stock, f"{name}_proj").data = values
            getattr(stock, f"{name}_proj_bias").data = getattr(stacks, f"{name}_bias")
        return stock

    def modes(self, model: Any, tokens: int) -> Iterator[str]:
        # generate decodes with batched_mm, which copies an expert for each token that chose it.
        is_few = tokens * TOP <= model.config.num_local_experts
        for mode in ("grouped_mm", "batched_mm")[: 1 + is_few]:
            model.set_experts_implementation(mode)
            yield mode


def _with_humming() -> Any:
    return importlib.import_module("with_humming")  # of examples/peers


class HummingExperts(torch.nn.Module):
    def __init__(self, stacks: Stacks) -> None:
        super().__init__()
        self.stacks = _with_humming().repack_experts(*stacks)

    def forward(self, x: torch.Tensor, ids: torch.Tensor, weights: torch.Tensor) -> Any:
        rule = {"activation": "gpt-oss", "limit": LIMIT, "interleaved": True}
        out = torch.empty_like(x)
        return _with_humming().experts(x, ids.int(), weights, self.stacks, **rule, out=out)


class Humming(Contender):
    compiles = True

    def experts(self, stock: Any, stacks: Stacks) -> Any:
        return HummingExperts(stacks)


CONTENDERS = {OURS: Ours(), STOCK: Stock(), HUMMING: Humming()}
