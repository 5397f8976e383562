"""From a checkpoint's folder to a transformers model."""

from __future__ import annotations

import copy
import os
import re
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from huggingface_hub import snapshot_download
from torch import Tensor
from transformers import AutoConfig, GenerationConfig, PreTrainedConfig, PreTrainedModel

from fp4lab import ops
from fp4lab._checkpoint import Checkpoint
from fp4lab._library import UnsupportedError
from fp4lab.models._modules import Experts, Linear
from fp4lab.models._plan import ExpertsPlan, make_plan, refusal
from fp4lab.models._skeleton import load_skeleton

_METHODS = ("mxfp4", "modelopt", "compressed-tensors")
_HUB_NAME = re.compile(r"\w[\w.-]*/[\w.-]+")


def _find_folder(path: str | os.PathLike[str]) -> Path:
    if isinstance(path, str) and _HUB_NAME.fullmatch(path) and not os.path.exists(path):
        wanted = ["*.json", "*.safetensors", "*.jinja", "*.txt", "*.model"]
        path = snapshot_download(path, allow_patterns=wanted, ignore_patterns="*/*")
    if not Path(path, "config.json").is_file():
        raise FileNotFoundError(f"{os.fspath(path)} is not a model's folder: it has no config.json")
    return Path(path)


def _read_config(folder: Path) -> PreTrainedConfig:
    """Without its quantization_config, which would have transformers dequantize the weights."""
    config: PreTrainedConfig = AutoConfig.from_pretrained(folder, trust_remote_code=False)
    for part in (config, config.get_text_config(decoder=True)):
        scheme = vars(part).pop("quantization_config", None) or {}
        if (method := scheme.get("quant_method", _METHODS[0])) not in _METHODS:
            raise refusal(f"quant_method {method}", f"it is none of {', '.join(_METHODS)}")
        if scheme.get("transform_config"):
            raise refusal("transform_config", "its layers expect rotated activations")
    return config


def _model_class(config: PreTrainedConfig) -> type[PreTrainedModel]:
    named = getattr(transformers, config.architectures[0], None) if config.architectures else None
    causal: Any = transformers.MODEL_FOR_CAUSAL_LM_MAPPING
    kind = named or causal.get(type(config), None)
    if not (isinstance(kind, type) and issubclass(kind, PreTrainedModel)):
        raise refusal(f"model_type {config.model_type}", "config.json names no model's class")
    return kind


def _mapped_tensor(checkpoint: Checkpoint, name: str) -> Tensor:
    tensor = torch.from_numpy(np.require(checkpoint.array(name), requirements="A"))
    return tensor.view(torch.bfloat16) if checkpoint.tensors[name].dtype == "BF16" else tensor


def _pack(checkpoint: Checkpoint, name: str, **options: Any) -> ops.Packed:
    try:
        return ops.pack(checkpoint.quantized(name), **options)
    except (ValueError, UnsupportedError) as error:
        raise type(error)(f"{name}: {error}") from None


def _experts(checkpoint: Checkpoint, plan: ExpertsPlan, old: Any, device: torch.device) -> Experts:
    return Experts(
        _pack(checkpoint, plan.sources[0], device=device, gate=plan.activation.gate),
        _pack(checkpoint, plan.sources[1], device=device),
        plan.activation.name,
        limit=plan.activation.limit,
        gate_up_bias=getattr(old, f"{plan.first}_bias", None),
        down_bias=getattr(old, "down_proj_bias", None),
        constant_weights=True,
    )


def load_model(
    path: str | os.PathLike[str],
    device: torch.device,
    invariant: bool,
    attn_implementation: str | None,
    layout: str | None,
) -> PreTrainedModel:
    folder = _find_folder(path)
    config, checkpoint = _read_config(folder), Checkpoint(folder, layout=layout)
    kind = _model_class(config)
    with torch.device("meta"):
        outline = kind(copy.deepcopy(config))
    plan = make_plan(checkpoint, outline)
    if not plan.replaced:
        raise ValueError(f"{os.fspath(path)} has no FP4 layers; 'fp4lab quantize' makes them")

    options: dict[str, Any] = {"attn_implementation": attn_implementation}
    if (folder / "generation_config.json").is_file():
        options["generation_config"] = GenerationConfig.from_pretrained(folder)
    tensors = {name: _mapped_tensor(checkpoint, name) for name in plan.others}
    model = load_skeleton(kind, config, tensors, plan.replaced, device, **options)
    model.name_or_path = model.config.name_or_path = str(folder)
    for name, source in plan.linears.items():
        old: Any = model.get_submodule(name)
        packed = _pack(checkpoint, source, device=device)
        linear = Linear(packed, old.bias, invariant=invariant, constant_weights=True)
        model.set_submodule(name, linear)
    for name, experts in plan.experts.items():
        model.set_submodule(name, _experts(checkpoint, experts, model.get_submodule(name), device))
    if device.type == "cuda":  # so that the weights are constant from here on
        torch.cuda.synchronize(device)
    return model.eval()  # type: ignore[no-untyped-call,no-any-return]
