"""Quantized tensors: making them, and turning them back into floats."""

from __future__ import annotations

import math
from ctypes import POINTER, c_char_p, c_float, c_int, c_void_p
from dataclasses import dataclass, replace
from itertools import count, takewhile
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from fp4lab._arrays import (
    CODES,
    SCALES,
    Array,
    Floats,
    float_type,
    from_bytes,
    is_tensor,
    to_bytes,
    type_name,
)
from fp4lab._library import checked, function
from fp4lab._structs import (
    DIVIDES,
    FORMATS,
    MULTIPLIES,
    UNSCALED,
    Format,
    fp4_floats,
    fp4_matrix,
    fp4_tensor_scale,
)

T = TypeVar("T", bound=Array)

_block_size = function("fp4_block_size", c_int, c_int)
_recipe_name = function("fp4_recipe_name", c_char_p, c_int)
_recipe_find = checked("fp4_recipe_find", c_char_p, POINTER(c_int))
_recipe_format = function("fp4_recipe_format", c_int, c_int)
_recipe_scaling = function("fp4_recipe_scaling", c_int, c_int)
_quantize = checked(
    "fp4_quantize",
    *(c_int, POINTER(fp4_floats), POINTER(c_float), c_void_p, c_void_p, POINTER(fp4_matrix), c_int),
)
_dequantize = checked("fp4_dequantize", POINTER(fp4_matrix), c_int, c_void_p, c_int)

BLOCKS: dict[Format, int] = {name: _block_size(i) for i, name in enumerate(FORMATS)}
RECIPES: tuple[str, ...] = tuple(
    takewhile(lambda name: name != "unknown", (_recipe_name(i).decode() for i in count()))
)


@dataclass(frozen=True)
class Recipe:
    number: int
    format: Format
    scaling: int

    @staticmethod
    def named(name: str) -> Recipe:
        found = c_int()
        _recipe_find(str(name).encode(), found)
        return Recipe(found.value, FORMATS[_recipe_format(found)], _recipe_scaling(found))


@dataclass(frozen=True, eq=False)
class Quantized(Generic[T]):
    """An MXFP4 or NVFP4 tensor in the plain layout. The shapes tell the format.

    `data` is [..., K/2], with the even element in the low nibble, and `scales` is [..., K/block].
    Data that has its blocks apart, as gpt-oss's [E, N, K/32, 16], is reshaped.
    `tensor_scale` multiplies every value, or divides it if `divides`. For a stack [E, N, K/2] it
    may be [E], or [E, bands] for equal bands of each matrix's rows, such as gate and up.
    """

    data: T
    scales: T
    tensor_scale: float | Array | None = None
    divides: bool = False

    def __post_init__(self) -> None:
        codes, scales = type_name(self.data, "data"), type_name(self.scales, "scales")
        allowed = ("uint8", "int8")
        if codes not in (*allowed, CODES):
            raise TypeError(f"data is {codes}, but must be uint8 or {CODES}")
        shape = tuple(self.data.shape)
        if len(shape) > 2 and shape[:-1] == tuple(self.scales.shape):
            object.__setattr__(self, "data", self.data.reshape(*shape[:-2], shape[-2] * shape[-1]))
        if scales not in (*allowed, wanted := SCALES[self.format]):
            raise TypeError(f"the shapes are {self.format}'s, so scales are {wanted}, not {scales}")

    @property
    def format(self) -> Format:
        data, scales = tuple(self.data.shape), tuple(self.scales.shape)
        if data and scales and data[:-1] == scales[:-1]:
            for name, block in BLOCKS.items():
                if 2 * data[-1] == block * scales[-1]:
                    return name
        raise ValueError(
            f"data is {list(data)} and scales are {list(scales)}, but [rows, K/2] goes with "
            "[rows, K/32] or [rows, K/16]; from_layout makes shuffled scales plain"
        )

    @property
    def shape(self) -> tuple[int, ...]:
        """Of the values."""
        return (*self.data.shape[:-1], 2 * self.data.shape[-1])

    def tensor_scales(self) -> NDArray[np.float32] | None:
        """As [matrices, bands] on the host, whatever form `tensor_scale` has."""
        given = self.tensor_scale
        if given is None:
            return None
        if is_tensor(given):
            given = given.detach().float().cpu().numpy()
        with np.errstate(over="ignore"):
            values = np.asarray(given, np.float32)
        stack, rows = self.shape[:-2], self.shape[-2] if len(self.shape) > 1 else 1
        if values.size == 1:
            return np.full((math.prod(stack), 1), values.item(), np.float32)
        if values.shape == stack:
            return values.reshape(-1, 1)
        if values.size and values.shape[:-1] == stack and rows % values.shape[-1] == 0:
            return values.reshape(-1, values.shape[-1])
        raise ValueError(
            f"the tensor scale is {list(values.shape)}, but values {list(self.shape)} take one, "
            "one for each matrix, or one for each equal band of its rows"
        )


class Matrix:
    """A quantized tensor in host memory, which `struct` points into. It has one tensor scale."""

    def __init__(self, tensor: Quantized[Any]) -> None:
        self.data, self.scales = to_bytes(tensor.data, "data"), to_bytes(tensor.scales, "scales")
        self.format = tensor.format
        scale = fp4_tensor_scale(UNSCALED, 1)
        if (values := tensor.tensor_scales()) is not None and values.size:
            if len(np.unique(values)) > 1:
                raise ValueError("it has several tensor scales; give one matrix, or one band of it")
            scale = fp4_tensor_scale(DIVIDES if tensor.divides else MULTIPLIES, values.flat[0])
        *leading, cols = tensor.shape
        self.struct = fp4_matrix(
            *(FORMATS.index(self.format), math.prod(leading), cols),
            *(self.data.ctypes.data, self.scales.ctypes.data, scale),
        )


def as_quantized(value: object) -> Quantized[Any] | None:
    """(data, scales) and (data, scales, tensor_scale) stand for a Quantized.

    The tuple that `ops.quantize` gives also says whether its tensor scale divides.
    """
    if isinstance(value, tuple) and len(value) in (2, 3):
        return replace(Quantized(*value), divides=getattr(value, "divides", False))
    return value if isinstance(value, Quantized) else None


def one_number(value: Any) -> float:
    """Of a number, or of an array or tensor that holds one, as a .npy file gives it."""
    shape = tuple(getattr(value, "shape", ()))
    if math.prod(shape) != 1:
        raise ValueError(f"the tensor scale is {list(shape)}, not one number")
    return float(value.item() if shape else value)


def quantize_floats(
    floats: Floats, recipe: Recipe, tensor_scale: float | None = None
) -> Quantized[Any]:
    *leading, cols = floats.values.shape or (1,)
    data = np.empty((*leading, cols // 2), np.uint8)
    scales = np.empty((*leading, cols // BLOCKS[recipe.format]), np.uint8)
    calibrated = None if tensor_scale is None else c_float(one_number(tensor_scale))
    made = fp4_matrix()
    _quantize(
        recipe.number, floats.struct, calibrated, data.ctypes.data, scales.ctypes.data, made, 0
    )
    if not cols:
        raise ValueError("K is 0, so there is nothing to quantize")
    scale = None if recipe.scaling == UNSCALED else made.tensor_scale.value
    return Quantized(data, scales, scale, recipe.scaling == DIVIDES)


def dequantize_matrix(matrix: Matrix, out_type: object) -> Floats:
    *leading, half = matrix.data.shape
    floats = Floats.empty((*leading, 2 * half), float_type(out_type))
    _dequantize(matrix.struct, floats.struct.type, floats.values.ctypes.data, 0)
    return floats


def _dequantize_bands(tensor: Quantized[Any], scales: NDArray[Any], out_type: object) -> Floats:
    floats = Floats.empty(tensor.shape, float_type(out_type))
    data, blocks, values = (
        array.reshape(scales.size, -1, array.shape[-1])
        for array in (
            to_bytes(tensor.data, "data"),
            to_bytes(tensor.scales, "scales"),
            floats.values,
        )
    )
    for i, scale in enumerate(scales.flat):
        band = Matrix(Quantized(data[i], blocks[i], scale, tensor.divides))
        _dequantize(band.struct, floats.struct.type, values[i].ctypes.data, 0)
    return floats


def quantize(x: T, recipe: str = "mx-even", *, tensor_scale: float | None = None) -> Quantized[T]:
    """Quantizes along the last dimension, on the CPU, by one of RECIPES.

    `tensor_scale` is a calibrated one, which a recipe with two levels takes in place of its own.
    """
    made = quantize_floats(Floats.of(x, "x"), Recipe.named(recipe), tensor_scale)
    data, scales = from_bytes(made.data, x, CODES), from_bytes(made.scales, x, SCALES[made.format])
    return Quantized(data, scales, made.tensor_scale, made.divides)


def dequantize(q: Quantized[T] | tuple[T, T] | tuple[T, T, float], out_type: object = "f32") -> T:
    """Code, block scale and tensor scale combined exactly, then rounded once to `out_type`."""
    if (tensor := as_quantized(q)) is None:
        raise TypeError(f"q is a {type(q).__name__}, not a Quantized or (data, scales)")
    scales = tensor.tensor_scales()
    if scales is not None and len(np.unique(scales)) > 1:
        floats = _dequantize_bands(tensor, scales, out_type)
    else:
        floats = dequantize_matrix(Matrix(tensor), out_type)
    values: T = floats.like(tensor.data)
    return values
