"""Judging an output, and naming the fault behind a wrong one."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import POINTER, c_char_p, c_double, c_int, c_void_p
from dataclasses import dataclass, replace

from fp4lab._arrays import Array, Floats
from fp4lab._compare import Comparison, compare, compare_floats
from fp4lab._library import checked, function, interruptibly
from fp4lab._product import Operand, Product
from fp4lab._quantized import RECIPES, Matrix, Recipe, as_quantized, quantize_floats
from fp4lab._structs import (
    fp4_dense,
    fp4_dense_case,
    fp4_diagnosis,
    fp4_floats,
    fp4_judgement,
    fp4_matrix,
)

_cause_name = function("fp4_cause_name", c_char_p, c_int)
_verdict_name = function("fp4_verdict_name", c_char_p, c_int)
_of_product = checked("fp4_diagnose_dense", POINTER(fp4_dense_case), c_int, POINTER(fp4_diagnosis))
_of_quantizer = checked(
    "fp4_diagnose_quantizer",
    *(POINTER(fp4_floats), c_int, POINTER(fp4_matrix), POINTER(fp4_matrix), POINTER(fp4_diagnosis)),
)
_expect = checked("fp4_dense_expected_create", fp4_dense, c_int, POINTER(c_void_p))
_forget = function("fp4_expected_destroy", None, c_void_p)
_judge = checked("fp4_judge", c_void_p, c_void_p, c_void_p, POINTER(fp4_judgement))
_error_ratio = checked("fp4_error_ratio", c_void_p, c_void_p, POINTER(c_double))


@dataclass(frozen=True)
class Diagnosis:
    cause: str  # such as "nibble-order"; "none" and "summation-order" are no faults
    finding: str
    evidence: str
    alternative: str
    advice: str
    comparison: Comparison  # with the exact result
    recipes: tuple[str, ...] = ()  # of a quantized tensor: those that give it

    @property
    def is_fault(self) -> bool:
        return self.cause not in ("none", "summation-order")

    def __str__(self) -> str:
        parts = {
            "recipes that give it": " ".join(self.recipes),
            "finding": self.finding,
            "evidence": self.evidence,
            "fits as well": self.alternative,
            "to fix it": self.advice,
            "cause": self.cause,
        }
        lines = [f"{name}: {text}" for name, text in parts.items() if text]
        unexplained = self.cause in ("unknown", "summation-order")
        return "\n".join([str(self.comparison), *lines] if unexplained else lines)


@dataclass(frozen=True)
class Judgement:
    """False for a FAIL."""

    verdict: str  # "exact", "bounded" (of this output alone) or "FAIL"
    outputs: int
    inexact: int
    past_contest: int  # outputs outside the contest's tolerance
    reason: str  # for a FAIL
    error: float = 1.0  # the RMS error, over that of the correctly rounded result

    def __bool__(self) -> bool:
        return self.verdict != "FAIL"


def _read(made: fp4_diagnosis, comparison: Comparison) -> Diagnosis:
    return Diagnosis(
        _cause_name(made.cause).decode(),
        made.finding.decode(),
        made.evidence.decode(),
        made.alternative.decode(),
        made.advice.decode(),
        comparison,
        tuple(name for i, name in enumerate(RECIPES) if made.recipes >> i & 1),
    )


def _type_hint(product: Product) -> str:
    """NumPy has no bf16, so an array does not say what its values were rounded to."""
    if product.other_type is None:
        return ""
    return (
        f"c was taken as {product.out_type}, but all its values fit {product.other_type}: "
        f'if it was rounded to that, pass out_type="{product.other_type}".'
    )


def _require_shape(product: Product, passes: bool) -> None:
    """A result of shape [N, M] may be named as a fault, but never passes."""
    if passes and product.wrong_shape:
        raise ValueError(product.wrong_shape)


def _diagnose(product: Product, comparison: Comparison) -> Diagnosis:
    made = fp4_diagnosis()
    interruptibly(lambda: _of_product(product.case, 0, made))
    diagnosis = _read(made, comparison)
    _require_shape(product, not diagnosis.is_fault)
    hint = _type_hint(product) if diagnosis.cause in ("narrow-partials", "unknown") else ""
    return replace(diagnosis, advice=f"{hint} {diagnosis.advice}".strip())


def _compare_with_exact(product: Product, c: Array) -> Comparison:
    got = product.take_result(c)
    comparison = compare_floats(product.multiply(), got, got.type)
    _require_shape(product, bool(comparison))
    return comparison


@contextmanager
def expectation(product: Product) -> Iterator[c_void_p]:
    """Its fp4_expected."""
    expected = c_void_p()
    _expect(product.dense, 0, expected)
    try:
        yield expected
    finally:
        _forget(expected)


def _judge_product(product: Product) -> Judgement:
    made, error = fp4_judgement(), c_double()
    with expectation(product) as expected:
        _judge(expected, product.case.got, None, made)
        _error_ratio(expected, product.case.got, error)
    verdict, reason = _verdict_name(made.verdict).decode(), made.reason.decode()
    if reason and (hint := _type_hint(product)):
        reason += f"; {hint}"
    return Judgement(verdict, made.outputs, made.inexact, made.past_contest, reason, error.value)


def diagnose(
    c: Array,
    a: Operand,
    b: Operand,
    b2: Operand | None = None,
    *,
    recipe: str | None = None,
    out_type: object = None,
    bias: Array | None = None,
) -> Diagnosis:
    """Replays known faults until one gives `c`. The other arguments are those of `gemm`.

    Give an operand as floats if the kernel quantizes it, so that its quantizer is a suspect too.
    """
    product = Product(a, b, b2, recipe, out_type, bias)
    return _diagnose(product, _compare_with_exact(product, c))


def diagnose_quantizer(
    got: Operand, x: Array, recipe: str = "mx-even", *, tensor_scale: float | None = None
) -> Diagnosis:
    """Says why `got` is not what `quantize` makes of the other arguments."""
    if (tensor := as_quantized(got)) is None:
        raise TypeError(f"got is a {type(got).__name__}, not a Quantized or (data, scales)")
    floats, rules = Floats.of(x, "x"), Recipe.named(recipe)
    expected = quantize_floats(floats, rules, tensor_scale)
    right, suspect, made = Matrix(expected), Matrix(tensor), fp4_diagnosis()
    interruptibly(
        lambda: _of_quantizer(floats.struct, rules.number, right.struct, suspect.struct, made)
    )
    return _read(made, compare(expected, tensor))


def judge(
    c: Array,
    a: Operand,
    b: Operand,
    b2: Operand | None = None,
    *,
    recipe: str | None = None,
    out_type: object = None,
    bias: Array | None = None,
) -> Judgement:
    """The verdict on one output of a kernel whose order of summation is unknown."""
    product = Product(a, b, b2, recipe, out_type, bias)
    product.take_result(c)
    judgement = interruptibly(lambda: _judge_product(product))
    _require_shape(product, bool(judgement))
    return judgement


def assert_exact(
    c: Array,
    a: Operand,
    b: Operand,
    b2: Operand | None = None,
    *,
    recipe: str | None = None,
    out_type: object = None,
    bias: Array | None = None,
    any_order: bool = False,
) -> None:
    """Raises an AssertionError with the diagnosis, unless `c` is what `gemm` gives.

    `any_order` also lets through what f32 sums in a usual order could give.
    """
    __tracebackhide__ = True  # pytest then shows the caller's line
    product = Product(a, b, b2, recipe, out_type, bias)
    if comparison := _compare_with_exact(product, c):
        return
    kind = product.other_type
    if kind and _compare_with_exact(Product(a, b, b2, recipe, kind, bias), c):
        hint = f'pass out_type="{kind}"'
        raise AssertionError(f"c is exact in {kind}, not in {product.out_type}: {hint}")
    diagnosis = _diagnose(product, comparison)
    if diagnosis.is_fault or not any_order:
        count = f"{comparison.mismatches} of {comparison.count} outputs are not the exact ones"
        hint = "" if diagnosis.is_fault else ", which any_order=True would allow"
        raise AssertionError(f"{count}{hint}\n{diagnosis}")
