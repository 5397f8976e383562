"""The exact product, and the operands that it shares with the diagnosis."""

from __future__ import annotations

from ctypes import POINTER, c_int, c_void_p
from typing import Any, Literal, TypeAlias

from fp4lab._arrays import Array, Floats, float_type
from fp4lab._library import checked
from fp4lab._quantized import Matrix, Quantized, Recipe, T, as_quantized, quantize_floats
from fp4lab._structs import FLOAT_TYPES, FloatType, fp4_product, fp4_product_case

Operand: TypeAlias = "Array | Quantized[Any] | tuple[Array, Array] | tuple[Array, Array, float]"

_CARD_MODELS = ("hopper", "blackwell")  # fp4_card_model

_validate = checked("fp4_product_validate", POINTER(fp4_product))
_gemm = checked("fp4_gemm", POINTER(fp4_product), c_void_p, c_int)
_predict = checked("fp4_predict", c_int, POINTER(fp4_product), c_void_p, c_int)


class Product:
    """Operands in host memory, with the float ones quantized. `case` points into them."""

    def __init__(
        self, a: Operand, b: Operand, b2: Operand | None, recipe: str | None, out_type: object
    ) -> None:
        given = {"a": a, "b": b} | ({} if b2 is None else {"b2": b2})
        rules = Recipe.named(recipe or "mx-even")
        quantized = {role: q for role, x in given.items() if (q := as_quantized(x))}
        self.case = fp4_product_case(recipe=rules.number)
        self._memory: list[object] = []
        matrices = [
            self._load(i, role, x, quantized, rules) for i, (role, x) in enumerate(given.items())
        ]
        self._memory += matrices
        self.struct: fp4_product = self.case.product
        self.struct.a = matrices[0].struct
        for i, matrix in enumerate(matrices[1:]):
            self.struct.b[i] = matrix.struct
        self.struct.gated = b2 is not None
        self.shape = (self.struct.a.rows, self.struct.b[0].rows)
        self._is_type_given = out_type is not None
        usual = "bf16" if matrices[0].format == "mxfp4" else "f16"
        self._set_type(float_type(usual if out_type is None else out_type))
        _validate(self.struct)

    def _set_type(self, kind: FloatType) -> None:
        self.out_type = kind
        self.struct.out_type = FLOAT_TYPES.index(kind)

    def _load(
        self, index: int, role: str, given: Any, quantized: dict[str, Quantized[Any]], rules: Recipe
    ) -> Matrix:
        tensor = quantized.get(role)
        if tensor is None:
            floats = Floats.of(given, role)
            for other, q in quantized.items():
                if q.format != rules.format:
                    raise ValueError(f"{other} is {q.format}, so {role} needs an {q.format} recipe")
            self._memory.append(floats)
            self.case.floats[index] = floats.struct
            tensor = quantize_floats(floats, rules)
        if len(tensor.shape) != 2:
            raise ValueError(f"{role} is {list(tensor.shape)}, not a matrix; give one at a time")
        return Matrix(tensor)

    def exact(self) -> Floats:
        c = Floats.empty(self.shape, self.out_type)
        _gemm(self.struct, c.values.ctypes.data, 0)
        return c

    def take_result(self, c: Array) -> Floats:
        """A kernel's output, whose type becomes the product's. A wider type whose values all fit
        the product's counts as that."""
        got = Floats.of(c, "c", "bf16" if self.out_type == "f32" else self.out_type)
        sizes = sorted(size for size in got.values.shape if size != 1)
        if sizes != sorted(size for size in self.shape if size != 1):
            raise ValueError(f"c is {list(got.values.shape)}, but C is {list(self.shape)}")
        kind = got.type
        if kind in ("f32", "f64"):
            kind = self.out_type if got.fits(self.out_type) else "f32"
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
    model: Literal["exact", "hopper", "blackwell"] = "exact",
) -> T:
    """a·bᵀ, or silu(a·bᵀ) ⊙ (a·b2ᵀ): exact, and rounded once. `a` is [M, K] and `b` is [N, K].

    A float operand is quantized by `recipe`, or mx-even. `out_type` is bf16 for MXFP4 and f16 for
    NVFP4 unless given. Another `model` sums as that card's tensor cores do, with K ascending.
    """
    if model != "exact" and model not in _CARD_MODELS:
        raise ValueError(f"the model is {model!r}, not exact, hopper or blackwell")
    product = Product(a, b, b2, recipe, out_type)
    if model == "exact":
        c = product.exact()
    else:
        c = Floats.empty(product.shape, product.out_type)
        _predict(_CARD_MODELS.index(model), product.struct, c.values.ctypes.data, 0)
    first: Any = q.data if (q := as_quantized(a)) else a
    result: T = c.like(first)
    return result
