"""Reading the FP4 layers of a safetensors checkpoint, in any convention that the command knows."""

from __future__ import annotations

import json
import math
import os
import re
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fp4lab._arrays import Floats
from fp4lab._layouts import Layout, from_layout
from fp4lab._library import COMMAND
from fp4lab._quantized import BLOCKS, Quantized
from fp4lab._structs import Format

Bytes: TypeAlias = NDArray[np.uint8]

# By safetensors' names. What NumPy lacks is given as its bits.
_DTYPES = {"BF16": "u2", "BOOL": "?", "F8_E4M3": "u1", "F8_E5M2": "u1", "F8_E8M0": "u1"} | {
    f"{kind}{8 * size}": f"{kind.lower()}{size}"
    for kind in "UIF"
    for size in (1, 2, 4, 8)
    if kind != "F" or size > 1
}


@dataclass(frozen=True)
class Stored:
    """Where a tensor lies."""

    dtype: str
    shape: Sequence[int]
    file: str
    offset: int
    bytes: int


@dataclass(frozen=True)
class Layer:
    """An FP4 layer: the shape of its values, the names of its tensors, and how they are stored."""

    convention: str
    format: Format
    shape: Sequence[int]
    codes: str
    scales: str
    tensor_scale: str | None
    mark: str | None
    divides: bool
    high_first: bool
    layouts: Sequence[Layout]


class Checkpoint:
    """A safetensors file, a checkpoint's index or its folder, mapped into memory.

    `layers` are its FP4 layers, and `refused` gives the reason for each that only looks like one.
    `tensors` has every tensor, and `others` names those that are no part of a layer. `layout` is
    the command's --layout, for files that do not say theirs.
    """

    def __init__(self, path: str | os.PathLike[str], *, layout: str | None = None) -> None:
        options = ["--layout", layout] if layout else []
        command = [str(COMMAND), "inspect", os.path.abspath(path), "--json", *options]
        done = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace")
        if done.returncode:
            kind = ValueError if os.path.exists(path) else FileNotFoundError
            raise kind(done.stderr.strip().removeprefix("fp4lab: "))
        listing = json.loads(done.stdout)
        self.tensors = {name: Stored(**each) for name, each in listing["tensors"].items()}
        self.layers = {name: Layer(**each) for name, each in listing["layers"].items()}
        self.refused: dict[str, str] = listing["refused"]
        parts = {
            part
            for layer in self.layers.values()
            for part in (layer.codes, layer.scales, layer.tensor_scale, layer.mark)
        }
        self.others = [name for name in self.tensors if name not in parts]
        self._files: dict[str, Bytes] = {}

    def array(self, name: str) -> NDArray[Any]:
        """A copy-on-write view of a tensor. bf16 comes as uint16, and 8-bit floats as uint8."""
        stored = self.tensors[name]
        if stored.dtype not in _DTYPES:
            raise TypeError(f"{name} is {stored.dtype}, which NumPy cannot hold")
        return self._bytes(name).view(_DTYPES[stored.dtype]).reshape(stored.shape)

    def quantized(self, name: str) -> Quantized[Bytes]:
        """In the plain layout. In `name`, * stacks numbered experts, and {a,b} joins rows."""
        if name in self.layers or not set("*{") & set(name):
            return self._layer(name)
        braces = re.fullmatch(r"(.*?)\{(.*?)\}(.*)", name)
        names = (
            [braces[1] + each + braces[3] for each in braces[2].split(",")] if braces else [name]
        )
        before, star, after = names[0].partition("*")
        if not star:
            return _join([[self._layer(each) for each in names]], ())
        numbered = re.compile(rf"{re.escape(before)}(\d+){re.escape(after)}")
        matches = filter(None, map(numbered.fullmatch, [*self.layers, *self.refused]))
        count = 1 + max((int(match[1]) for match in matches), default=0)
        matrices = [
            [self._layer(each.replace("*", str(i), 1)) for each in names] for i in range(count)
        ]
        return _join(matrices, (count,))

    def _bytes(self, name: str) -> Bytes:
        stored = self.tensors[name]
        if stored.file not in self._files:
            self._files[stored.file] = np.asarray(np.memmap(stored.file, np.uint8, "c"))
        return self._files[stored.file][stored.offset : stored.offset + stored.bytes]

    def _layer(self, name: str) -> Quantized[Bytes]:
        if name in self.refused:
            raise ValueError(f"{name}: {self.refused[name]}")
        if name not in self.layers:
            raise KeyError(f"there is no FP4 layer {name}")
        layer = self.layers[name]
        *leading, cols = layer.shape
        data, scales = self._bytes(layer.codes), self._bytes(layer.scales)
        data_shape, scales_shape = (*leading, cols // 2), (*leading, cols // BLOCKS[layer.format])
        if layer.high_first:
            data = (data << 4 | data >> 4).astype(np.uint8, copy=False)
        for layout in layer.layouts:
            if layout == "aiter-weight":
                data = _unshuffle(data, layout, data_shape)
            else:
                scales = _unshuffle(scales, layout, scales_shape)
        scale: float | NDArray[Any] | None = None
        if layer.tensor_scale:
            values = Floats.of(self.array(layer.tensor_scale), "the tensor scale").numbers()
            shape = leading[:-1] if values.size == math.prod(leading[:-1]) else values.shape
            scale = float(values.item()) if values.size == 1 else values.reshape(shape)
        return Quantized(
            data.reshape(data_shape), scales.reshape(scales_shape), scale, layer.divides
        )


def _unshuffle(stored: Bytes, layout: Layout, shape: tuple[int, ...]) -> Bytes:
    *stack, rows, cols = shape if len(shape) > 1 else (1, *shape)
    if layout == "gpumode-6d" and stack:
        raise ValueError("a checkpoint's stack cannot be read as gpumode-6d")
    return np.moveaxis(from_layout(stored, layout, (rows, cols, math.prod(stack))), -1, 0).copy()


def _join(matrices: list[list[Quantized[Bytes]]], stack: tuple[int, ...]) -> Quantized[Bytes]:
    members = [member for matrix in matrices for member in matrix]
    kinds = {(q.format, q.shape[1:], q.divides, q.tensor_scale is None) for q in members}
    heights = {tuple(q.shape[0] for q in matrix) for matrix in matrices}
    if len(kinds) > 1 or len(heights) > 1 or len(members[0].shape) != 2:
        raise ValueError("only matrices that agree in shape, format and kind of tensor scale join")
    rows = heights.pop()
    data = np.concatenate([q.data for q in members]).reshape(*stack, sum(rows), -1)
    scales = np.concatenate([q.scales for q in members]).reshape(*stack, sum(rows), -1)
    if members[0].tensor_scale is None:
        return Quantized(data, scales)
    values = np.array([q.tensor_scale for q in members], np.float32).reshape(*stack, len(rows))
    bands = values.repeat([each // math.gcd(*rows) for each in rows], axis=-1)
    return Quantized(data, scales, bands if len(rows) > 1 else bands[..., 0], members[0].divides)
