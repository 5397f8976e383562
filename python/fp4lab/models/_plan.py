"""Where in a transformers model each FP4 layer of a checkpoint belongs, or why it is not served.

A checkpoint's names are often not the model's, so they go through transformers' own renaming.
"""

from __future__ import annotations

import re
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from torch import Tensor, nn
from transformers import PreTrainedModel
from transformers.conversion_mapping import get_model_conversion_mapping
from transformers.core_model_loading import WeightConverter, WeightRenaming, rename_source_key

from fp4lab._checkpoint import Checkpoint
from fp4lab._library import UnsupportedError
from fp4lab._packed import STRIP
from fp4lab.models._activations import Activation, identify

# Others, such as MLX, also store the rest of the model in their own way.
_CONVENTIONS = ("gpt-oss", "ModelOpt", "compressed-tensors")
# These calibrate activations and the key-value cache, which stay in bf16.
_CALIBRATION = re.compile(r"\.((input|input_global|output|q|k|v|kv)_scale|weight_shape)$")
_STACKING = ([("MergeModulelist", 0)], [("MergeModulelist", 0), ("Concatenate", 1)])
_EXPERT_NUMBER = re.compile(r"(.*\.)\d+\.([^.]+)")


@dataclass(frozen=True)
class ExpertsPlan:
    first: str  # the module's name for its first matrix
    sources: tuple[str, str]  # of the two stacks, as Checkpoint.quantized takes them
    activation: Activation


@dataclass
class Plan:
    linears: dict[str, str] = field(default_factory=dict)  # module: the checkpoint's layer
    experts: dict[str, ExpertsPlan] = field(default_factory=dict)  # by module
    replaced: list[str] = field(default_factory=list)  # those modules' weights
    others: list[str] = field(default_factory=list)  # tensors for transformers to load


def refusal(name: str, reason: str) -> UnsupportedError:
    return UnsupportedError(f"{name} is not served: {reason}")


class _Names:
    """The model's names for a checkpoint's."""

    def __init__(self, model: PreTrainedModel) -> None:
        rules = get_model_conversion_mapping(model)
        self.state: dict[str, Tensor] = model.state_dict()
        self._renamings = [rule for rule in rules if isinstance(rule, WeightRenaming)]
        self._converters = [rule for rule in rules if isinstance(rule, WeightConverter)]
        self._prefix = model.base_model_prefix
        self._unused = model._keys_to_ignore_on_load_unexpected or ()

    def is_unused(self, name: str) -> bool:
        """Such as the layers for speculative decoding, which transformers leaves out."""
        return any(re.search(pattern, name) for pattern in self._unused)

    def find(self, name: str) -> tuple[str, list[tuple[str, Any]], int]:
        """Its parameter, the operations that make that, and its place among their inputs."""
        target, pattern = rename_source_key(
            name, self._renamings, self._converters, self._prefix, self.state
        )
        if target not in self.state and name in self.state:
            return name, [], 0
        for rule in self._converters:
            if pattern in rule.source_patterns:
                steps = [(type(op).__name__, getattr(op, "dim", None)) for op in rule.operations]
                return target, steps, rule.source_patterns.index(pattern)
        return target, [], 0


def _other_tensors(checkpoint: Checkpoint, names: _Names) -> list[str]:
    kept = []
    for name in checkpoint.others:
        has_place = names.find(name)[0] in names.state
        if not has_place and (names.is_unused(name) or _CALIBRATION.search(name)):
            continue
        if (dtype := checkpoint.tensors[name].dtype).startswith(("F8", "F6", "F4", "I8", "U8")):
            raise refusal(name, f"it is {dtype}, and only FP4 layers may be quantized")
        if not has_place and name.rpartition(".")[0] in checkpoint.layers:
            raise refusal(name, "it may change its layer's result, and the model has no use for it")
        kept.append(name)
    return kept


def _stacked(checkpoint: Checkpoint, members: list[tuple[int, str]]) -> tuple[str, list[int]]:
    """One name for matrices that are stored an expert at a time, and the shape of their stack."""
    found = [match for _, name in sorted(members) if (match := _EXPERT_NUMBER.fullmatch(name))]
    if len(found) < len(members):
        raise refusal(members[0][1], "its name is not that of a numbered expert's matrix")
    parts = {match[2]: checkpoint.layers[match[0]].shape for match in found}
    shapes = list(parts.values())
    shape = [len(found) // len(parts), sum(rows for rows, _ in shapes), shapes[0][1]]
    return f"{found[0][1]}*.{{{','.join(parts)}}}", shape


def _sources(checkpoint: Checkpoint, names: _Names) -> dict[str, tuple[str, list[int]]]:
    """For each parameter in FP4, its name in the checkpoint and its shape as [..., N, K]."""
    sources, stacks = {}, defaultdict(list)
    for name, layer in checkpoint.layers.items():
        is_stack = len(layer.shape) == 3
        target, steps, place = names.find(name if is_stack else f"{name}.weight")
        if target not in names.state:
            if names.is_unused(name):
                continue
            raise refusal(name, "the model of config.json has no such layer")
        if layer.convention not in _CONVENTIONS:
            served = ", ".join(_CONVENTIONS)
            raise refusal(name, f"its convention is {layer.convention}, not one of {served}")
        if is_stack or not steps:
            sources[target] = name, list(layer.shape)
        elif steps in _STACKING:
            stacks[target].append((place, name))
        else:
            raise refusal(name, f"transformers rearranges it as it loads, by {steps[0][0]}")
    return sources | {target: _stacked(checkpoint, each) for target, each in stacks.items()}


def _check_shape(name: str, stored: list[int], wanted: list[int]) -> None:
    if stored != wanted:
        raise ValueError(f"{name} is {stored} in FP4, but the model of config.json has {wanted}")
    if stored[-2] % STRIP:
        raise refusal(name, f"it has {stored[-2]} rows, which is not a multiple of {STRIP}")


def _plan_experts(path: str, module: Any, given: dict[str, tuple[str, list[int]]]) -> ExpertsPlan:
    first = "gate_up_proj" if module.has_gate else "up_proj"
    matrices = first, "down_proj"
    if set(given) != set(matrices):
        raise refusal(path, f"{' and '.join(matrices)} must both be in FP4")
    known = {matrix + suffix for matrix in matrices for suffix in ("", "_bias")}
    if unknown := sorted(set(module.state_dict()) - known):
        raise refusal(path, f"its experts also have {unknown[0]}")
    if getattr(module, "has_post_expert_norm", False):
        raise refusal(path, "it normalizes each expert's output")
    for matrix in matrices:
        weight = getattr(module, matrix)
        _check_shape(*given[matrix], list((weight.mT if module.is_transposed else weight).shape))
    if (activation := identify(module, given[first][1][1])) is None:
        raise refusal(path, "its activation is none of silu, gpt-oss and relu2")
    return ExpertsPlan(first, (given[first][0], given["down_proj"][0]), activation)


def make_plan(checkpoint: Checkpoint, model: PreTrainedModel) -> Plan:
    """`model` may be on the meta device. No weights are read."""
    names = _Names(model)
    for name, reason in checkpoint.refused.items():
        if not names.is_unused(name):
            raise refusal(name, reason)
    plan = Plan(others=_other_tensors(checkpoint, names))
    by_module: dict[str, dict[str, tuple[str, list[int]]]] = defaultdict(dict)
    for target, source in _sources(checkpoint, names).items():
        path, _, parameter = target.rpartition(".")
        by_module[path][parameter] = source
        plan.replaced.append(target)
    for path, given in by_module.items():
        module = model.get_submodule(path)
        if type(module) is nn.Linear:
            _check_shape(*given["weight"], list(module.weight.shape))
            plan.linears[path] = given["weight"][0]
        elif hasattr(module, "has_gate"):  # the mark of transformers' interface for experts
            plan.experts[path] = _plan_experts(path, module, given)
        else:
            raise refusal(path, f"it is in FP4, but its type is {type(module).__name__}")
    return plan
