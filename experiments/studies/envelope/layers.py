"""The operands of the study: several kinds of data, as a weight-only or an FP4 by FP4 product."""

from __future__ import annotations

from collections.abc import Callable
from ctypes import POINTER, c_float, c_void_p
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

import fp4lab
from fp4lab._diagnose import expectation
from fp4lab._library import checked
from fp4lab._product import Product

F32: TypeAlias = NDArray[np.float32]
Draw: TypeAlias = Callable[[np.random.Generator, int, int, int], tuple[NDArray[Any], NDArray[Any]]]

_envelope = checked("fp4_expected_envelope", c_void_p, POINTER(POINTER(c_float)))


def rounded(values: NDArray[Any], kind: str) -> F32:
    """To nearest even, for finite values."""
    wide = values.astype(np.float32)
    if kind == "bf16":
        bits = wide.view(np.uint32)
        return ((bits + 0x7FFF + (bits >> 16 & 1)) & 0xFFFF0000).view(np.float32)
    with np.errstate(over="ignore"):
        return wide.astype(np.float16).astype(np.float32) if kind == "f16" else wide


def _both(draw: Callable[[np.random.Generator, tuple[int, int]], NDArray[Any]]) -> Draw:
    return lambda rng, m, n, k: (draw(rng, (m, k)), draw(rng, (n, k)) / np.sqrt(k))


def _normal(rng: np.random.Generator, shape: tuple[int, int]) -> NDArray[Any]:
    return rng.standard_normal(shape, np.float32)


def _massive(rng: np.random.Generator, m: int, n: int, k: int) -> tuple[NDArray[Any], NDArray[Any]]:
    """One huge activation comes first, and swallows the small products of one sign after it."""
    a, b = DATA["same-sign"](rng, m, n, k)
    a[:, 0] *= 2.0 ** rng.integers(8, 26, m)
    return a, b


DATA: dict[str, Draw] = {
    "normal": _both(_normal),
    "heavy-tailed": _both(lambda rng, shape: _normal(rng, shape) * np.exp(2 * _normal(rng, shape))),
    "same-sign": _both(lambda rng, shape: np.abs(_normal(rng, shape))),
    "constant": _both(lambda rng, shape: np.repeat(rng.uniform(1, 2, (shape[0], 1)), shape[1], 1)),
    # The running sum climbs for half of K, and then comes back.
    "sorted": lambda rng, m, n, k: (
        np.sort(_normal(rng, (m, k))),
        np.abs(_normal(rng, (n, k))) / np.sqrt(k),
    ),
    "massive": _massive,
}


def real_data(name: str) -> Draw:
    """A model's MLP outputs and down projections on a sentence, with its layers joined along K."""
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    model: Any = AutoModelForCausalLM.from_pretrained(name)
    layers = [part for path, part in model.named_modules() if path.endswith("down_proj")]
    inputs: list[Any] = []
    for layer in layers:
        layer.register_forward_pre_hook(lambda _, given: inputs.append(given[0][0]))
    text = "A kernel that sums in single precision rounds at every step, so two correct kernels "
    tokenize: Any = AutoTokenizer.from_pretrained(name)
    with torch.no_grad():
        model(**tokenize(text + "seldom give the same bits.", return_tensors="pt"))
    a = torch.cat(inputs, 1).float().numpy()
    b = torch.cat([layer.weight for layer in layers], 1).detach().float().numpy()

    def draw(rng: np.random.Generator, m: int, n: int, k: int) -> tuple[F32, F32]:
        columns = (rng.integers(a.shape[1]) + np.arange(k)) % a.shape[1]
        return rng.choice(a, m)[:, columns], rng.choice(b, n)[:, columns]

    return draw


@dataclass(frozen=True)
class Layer:
    a: F32 | fp4lab.Quantized[Any]
    b: fp4lab.Quantized[Any]
    bias: F32 | None = None

    @staticmethod
    def of(
        a: NDArray[Any], b: NDArray[Any], recipe: str, quantizes_a: bool, bias: F32 | None = None
    ) -> Layer:
        floats = rounded(a, "bf16")
        return Layer(
            fp4lab.quantize(floats, recipe) if quantizes_a else floats,
            fp4lab.quantize(b, recipe),
            bias,
        )

    def product(self, out_type: str) -> Product:
        recipe = "none" if isinstance(self.a, np.ndarray) else None
        return Product(self.a, self.b, None, recipe, out_type, self.bias)

    @cached_property
    def values(self) -> tuple[F32, F32]:
        """What a kernel multiplies, which is without the tensor scales."""
        a, b = (
            x if isinstance(x, np.ndarray) else fp4lab.dequantize((x.data, x.scales))
            for x in (self.a, self.b)
        )
        return a, b

    @cached_property
    def factors(self) -> tuple[np.float32, np.float32]:
        def factor(x: F32 | fp4lab.Quantized[Any]) -> np.float32:
            if isinstance(x, np.ndarray) or x.tensor_scale is None:
                return np.float32(1)
            return np.float32(float(x.tensor_scale) ** (-1 if x.divides else 1))

        return factor(self.a), factor(self.b)

    def plus_bias(self, c: F32) -> F32:
        return c if self.bias is None else c + self.bias

    def finish(self, sums: F32) -> F32:
        return self.plus_bias(sums * (self.factors[0] * self.factors[1]))

    def envelope(self, out_type: str) -> tuple[F32, F32, F32]:
        """The lowest output that is allowed, the exact one, and the highest."""
        product, ends = self.product(out_type), POINTER(c_float)()
        with expectation(product) as expected:
            _envelope(expected, ends)
            both = np.ctypeslib.as_array(ends, (*product.shape, 2)).copy()
        return both[..., 0], product.multiply().numbers().astype(np.float32), both[..., 1]
