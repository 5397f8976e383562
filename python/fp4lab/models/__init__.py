"""Models whose FP4 layers stay packed, and run on the operators of `fp4lab.ops`.

`Linear` and `Experts` need only PyTorch. `load` needs the extra `fp4lab[models]`.
"""

from __future__ import annotations

import os
from importlib.util import find_spec
from typing import TYPE_CHECKING

import torch

from fp4lab.models._modules import Experts, Linear

if TYPE_CHECKING:
    from transformers import PreTrainedModel

__all__ = ["Experts", "Linear", "load"]


def load(
    path: str | os.PathLike[str],
    *,
    device: torch.device | str | int | None = None,
    invariant: bool = False,
    attn_implementation: str | None = None,
    layout: str | None = None,
) -> PreTrainedModel:
    """The bf16 transformers model of an FP4 checkpoint: a folder, or a name on the Hub.

    `device` is the current GPU by default, or else the CPU. `invariant` is as in `ops.linear`, and
    `layout` as in `Checkpoint`. What is not served raises `UnsupportedError`, which names it.
    """
    if not (find_spec("transformers") and find_spec("accelerate")):
        raise ImportError("loading a model needs transformers: pip install 'fp4lab[models]'")
    from fp4lab.models._load import load_model

    if device is None:
        device = "cuda" if torch.cuda.is_available() else "cpu"
    return load_model(path, torch.device(device), invariant, attn_implementation, layout)
