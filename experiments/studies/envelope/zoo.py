"""Honest kernels, which give f32 outputs, and subtly wrong ones, which round their own."""

from __future__ import annotations

from collections.abc import Callable
from ctypes import POINTER, Structure, c_float, c_int, c_int64
from typing import TypeAlias

import numpy as np
from layers import F32, Layer, rounded

from fp4lab._library import function
from fp4lab._structs import fp4_dense

Honest: TypeAlias = Callable[[Layer, np.random.Generator], F32]


class _Order(Structure):
    """fp4_order, with its core's two members first."""

    _fields_ = (
        *((name, c_int) for name in ("group", "fraction_bits")),
        *((name, c_int64) for name in ("tile", "parts")),
        *(
            (name, c_int)
            for name in ("split", "merge", "deinterleaves", "scales_parts", "rounds_before_bias")
        ),
    )


_order_at = function("fp4_order_at", c_float, POINTER(_Order), fp4_dense, c_int64, c_int64)


def _on_core(group: int, fraction_bits: int, splits: bool) -> Honest:
    def kernel(layer: Layer, rng: np.random.Generator) -> F32:
        product, tile = layer.product("f32"), 32 << int(rng.integers(4))
        parts = min(int(rng.integers(2, 33)), -(-layer.b.shape[1] // tile)) if splits else 1
        order = _Order(group, fraction_bits, tile, parts, *map(int, rng.integers((4, 3, 2, 2, 2))))
        outputs = [_order_at(order, product.dense, *at) for at in np.ndindex(product.shape)]
        return np.array(outputs, np.float32).reshape(product.shape)

    return kernel


def _in_turn(terms: F32) -> F32:
    return np.cumsum(terms, axis=2, dtype=np.float32)[:, :, -1]


def _products(layer: Layer) -> F32:
    a, b = layer.values
    return a[:, None] * b[None]


def _by_lanes(layer: Layer, rng: np.random.Generator) -> F32:
    """As the threads of a warp, or the lanes of a vector, each with a sum of its own."""
    terms = _products(layer)
    lanes = terms.reshape(*terms.shape[:2], -1, 4 << int(rng.integers(4)))
    return layer.finish(_in_turn(_in_turn(lanes)))


def _dequantized(layer: Layer) -> tuple[F32, F32]:
    return layer.values[0] * layer.factors[0], layer.values[1] * layer.factors[1]


def _scaled_first(layer: Layer, _: np.random.Generator) -> F32:
    """The factors go on the operands, and the bias starts the sum."""
    a, b = _dequantized(layer)
    terms = a[:, None] * b[None]
    terms[..., 0] = layer.plus_bias(terms[..., 0])
    return _in_turn(terms)


def _blas(layer: Layer, _: np.random.Generator) -> F32:
    a, b = _dequantized(layer)
    return layer.plus_bias(a @ b.T)


HONEST: dict[str, Honest] = {
    "f32, ascending": lambda layer, _: layer.finish(_in_turn(_products(layer))),
    "f32, descending": lambda layer, _: layer.finish(_in_turn(_products(layer)[..., ::-1])),
    "f32, by lanes": _by_lanes,
    "f32, factor and bias first": _scaled_first,
    "f32, split": _on_core(0, 0, splits=True),
    "BLAS, dequantized": _blas,
    "Hopper model": _on_core(16, 25, splits=False),
    "Hopper model, split": _on_core(16, 25, splits=True),
    "Ampere model": _on_core(8, 24, splits=False),
    "Ampere model, split": _on_core(8, 24, splits=True),
}


def sums(layer: Layer, first: int = 0, end: int | None = None) -> F32:
    a, b = layer.values
    return a[:, first:end] @ b[:, first:end].T


def _truncated(layer: Layer, kind: str) -> F32:
    dropped = 16 if kind == "bf16" else 13
    return rounded(
        (layer.finish(sums(layer)).view(np.uint32) >> dropped << dropped).view(np.float32), kind
    )


def _halves_narrowed(layer: Layer, kind: str) -> F32:
    half = layer.b.shape[1] // 2
    parts = (layer.finish(part) for part in (sums(layer, 0, half), sums(layer, half)))
    return rounded(np.add(*(rounded(part, kind) for part in parts)), kind)


def _weights_narrowed(layer: Layer, kind: str) -> F32:
    a, b = _dequantized(layer)
    return rounded(a @ rounded(b, "bf16").T, kind)


# For layers with a tensor scale and no bias.
WRONG: dict[str, Callable[[Layer, str], F32]] = {
    "a factor of 1.002": lambda layer, kind: rounded(layer.finish(sums(layer)) * 1.002, kind),
    "outputs truncated": _truncated,
    "two parts rounded to the output type": _halves_narrowed,
    "weights rounded to bf16": _weights_narrowed,
    "the last product left out": lambda layer, kind: rounded(
        layer.finish(sums(layer, 0, -1)), kind
    ),
}
