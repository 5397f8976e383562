"""The exact product, and the operands that it shares with the diagnosis."""

from __future__ import annotations

from ctypes import POINTER, c_int, c_void_p, pointer
from dataclasses import replace
from typing import Any, Literal, TypeAlias

import numpy as np

from fp4lab._arrays import Array, Floats, float_type
from fp4lab._library import checked, interruptibly
from fp4lab._quantized import Matrix, Quantized, Recipe, T, as_quantized, quantize_floats
from fp4lab._structs import (
    FLOAT_TYPES,
    FloatType,
    fp4_bands,
    fp4_dense,
    fp4_dense_case,
    fp4_linear,
    fp4_product,
    fp4_product_case,
)

Operand: TypeAlias = "Array | Quantized[Any] | tuple[Array, Array] | tuple[Array, Array, float]"

_CARD_MODELS = ("hopper", "blackwell")  # fp4_card_model

_validate = checked("fp4_dense_validate", fp4_dense)
_gemm = checked("fp4_dense_gemm", fp4_dense, c_void_p, c_int)
_predict = checked("fp4_predict_dense", c_int, fp4_dense, c_void_p, c_int, c_void_p)
_widen = checked("fp4_linear_of_product", POINTER(fp4_product), c_void_p, POINTER(fp4_linear))


def _require_matrix(role: str, shape: tuple[int, ...]) -> None:
    if len(shape) != 2:
        raise ValueError(f"{role} is {list(shape)}, not a matrix; give one at a time")


def _has_shape(given: tuple[int, ...], m: int, n: int) -> bool:
    """Whether it is [m, n], but for more dimensions of 1, or for a vector, one fewer."""
    places = [(i, j) for j in range(len(given)) for i in range(j)]
    return len(given) < 2 or any((given[i], given[j]) == (m, n) for i, j in places)


class Product:
    """Operands in host memory, with the float ones quantized unless the recipe is "none".

    `case` and `dense` point into them.
    """

    def __init__(
        self,
        a: Operand,
        b: Operand,
        b2: Operand | None,
        recipe: str | None,
        out_type: object,
        bias: Array | None = None,
    ) -> None:
        self._memory: list[object] = []
        self._quantized, self._linear = fp4_product_case(), fp4_linear()
        self.case = fp4_dense_case()
        self.dense: fp4_dense = self.case.dense
        usual = (
            self._load_weight_only(a, b, b2)
            if recipe == "none"
            else self._load_quantized(a, b, b2, recipe)
        )
        if bias is not None:
            self._add_bias(Floats.of(bias, "bias"))
        self._is_type_given = out_type is not None
        self.other_type: FloatType | None = None  # that a result's values fit too
        self.wrong_shape = ""  # says so, if a result is [N, M]
        self._set_type(float_type(usual if out_type is None else out_type))
        _validate(self.dense)

    def _set_type(self, kind: FloatType) -> None:
        self.out_type = kind
        self._quantized.product.out_type = self._linear.out_type = FLOAT_TYPES.index(kind)

    def _load_weight_only(self, a: Any, b: Operand, b2: Operand | None) -> FloatType:
        weights = as_quantized(b)
        if as_quantized(a) or weights is None or b2 is not None:
            raise ValueError('the recipe "none" takes floats as a, a Quantized as b, and no b2')
        floats = Floats.of(a, "a")
        _require_matrix("a", floats.values.shape)
        _require_matrix("b", weights.shape)
        if (scales := weights.tensor_scales()) is not None:
            scales = np.ascontiguousarray(scales)
            self._linear.bands = fp4_bands(scales.size, scales.ctypes.data)
            weights = replace(weights, tensor_scale=1.0)
        matrix = Matrix(weights)
        self._memory += [floats, matrix, scales]
        self._linear.a, self._linear.b = floats.struct, matrix.struct
        self.dense.linear = pointer(self._linear)
        self.shape = (floats.struct.rows, matrix.struct.rows)
        return "bf16"

    def _load_quantized(
        self, a: Operand, b: Operand, b2: Operand | None, recipe: str | None
    ) -> FloatType:
        given = {"a": a, "b": b} | ({} if b2 is None else {"b2": b2})
        rules = Recipe.named(recipe or "mx-even")
        quantized = {role: q for role, x in given.items() if (q := as_quantized(x))}
        matrices = [
            self._load(i, role, x, quantized, rules) for i, (role, x) in enumerate(given.items())
        ]
        self._memory += matrices
        self._quantized.recipe = rules.number
        product: fp4_product = self._quantized.product
        product.a = matrices[0].struct
        for i, matrix in enumerate(matrices[1:]):
            product.b[i] = matrix.struct
        product.gated = b2 is not None
        self.dense.product, self.case.operands = pointer(product), pointer(self._quantized)
        self.shape = (product.a.rows, product.b[0].rows)
        return "bf16" if matrices[0].format == "mxfp4" else "f16"

    def _add_bias(self, bias: Floats) -> None:
        if self.dense.product:
            product = self._quantized.product
            values = np.empty((product.a.rows, product.a.cols), np.float32)
            _widen(product, values.ctypes.data, self._linear)
            self._memory.append(values)
            self.dense.product, self.dense.linear = None, pointer(self._linear)
        self._memory.append(bias)
        self._linear.bias = bias.struct

    def _load(
        self, index: int, role: str, given: Any, quantized: dict[str, Quantized[Any]], rules: Recipe
    ) -> Matrix:
        tensor = quantized.get(role)
        if tensor is None:
            floats = Floats.of(given, role)
            for other, q in quantized.items():
                if q.format != rules.format:
                    hint = ', or "none" to stay as it is' if role == "a" else ""
                    raise ValueError(
                        f"{other} is {q.format}, so {role} needs an {q.format} recipe{hint}"
                    )
            self._memory.append(floats)
            self._quantized.floats[index] = floats.struct
            tensor = quantize_floats(floats, rules)
        _require_matrix(role, tensor.shape)
        return Matrix(tensor)

    def multiply(self, model: str = "exact") -> Floats:
        c = Floats.empty(self.shape, self.out_type)
        if model == "exact":
            interruptibly(lambda: _gemm(self.dense, c.values.ctypes.data, 0))
        else:
            card = _CARD_MODELS.index(model)
            interruptibly(lambda: _predict(card, self.dense, c.values.ctypes.data, 0, None))
        return c

    def take_result(self, c: Array) -> Floats:
        """A kernel's output, whose type becomes the product's. A wider type whose values all fit
        the product's counts as that."""
        got = Floats.of(c, "c", "bf16" if self.out_type == "f32" else self.out_type)
        mismatch = f"c is {list(got.values.shape)}, but C is {list(self.shape)}"
        sizes = sorted(size for size in got.values.shape if size != 1)
        if sizes != sorted(size for size in self.shape if size != 1):
            raise ValueError(mismatch)
        self.wrong_shape = "" if _has_shape(got.values.shape, *self.shape) else mismatch
        kind = got.type
        if kind in ("f32", "f64"):
            kind = self.out_type if got.fits(self.out_type) else "f32"
            narrow = (other for other in FLOAT_TYPES[:2] if other != kind and got.fits(other))
            self.other_type = None if self._is_type_given else next(narrow, None)
        if self._is_type_given and kind != self.out_type:
            raise ValueError(f"c holds {got.type} values, but out_type is {self.out_type}")
        self._set_type(kind)
        got = Floats(got.as_type(kind).values.reshape(self.shape), kind)
        self._memory.append(got)
        self.case.got = got.values.ctypes.data
        return got


def gemm(
    a: T | Quantized[T] | tuple[T, T] | tuple[T, T, float],
    b: Operand,
    b2: Operand | None = None,
    *,
    recipe: str | None = None,
    out_type: object = None,
    bias: Array | None = None,
    model: Literal["exact", "hopper", "blackwell"] = "exact",
) -> T:
    """a·bᵀ + bias, or silu(a·bᵀ) ⊙ (a·b2ᵀ): exact, and rounded once. `a` is [M, K], `b` [N, K].

    A float operand is quantized by `recipe`, or mx-even. With "none", `a` stays as it is, and `b`
    may have a tensor scale for each equal band of its rows. `out_type` is bf16 unless given, but
    f16 for NVFP4 by NVFP4. Another `model` sums as that card's tensor cores do, with K ascending.
    """
    if model != "exact" and model not in _CARD_MODELS:
        raise ValueError(f"the model is {model!r}, not exact, hopper or blackwell")
    c = Product(a, b, b2, recipe, out_type, bias).multiply(model)
    first: Any = q.data if (q := as_quantized(a)) else a
    result: T = c.like(first)
    return result
