"""How far one tensor is from another, and where."""

from __future__ import annotations

from ctypes import POINTER, addressof, c_double, c_int, c_int64
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fp4lab._arrays import Floats, float_type, type_name
from fp4lab._library import checked, function
from fp4lab._product import Operand
from fp4lab._quantized import Matrix, as_quantized, dequantize_matrix
from fp4lab._structs import (
    FLOAT_TYPES,
    FloatType,
    fp4_code_comparison,
    fp4_comparison,
    fp4_floats,
    fp4_line_error,
    fp4_matrix,
    fp4_profile,
    fp4_spread,
)

_begin = checked("fp4_comparison_begin", POINTER(fp4_comparison), c_int64, c_int64, c_int)
_add = function("fp4_comparison_add", None, POINTER(fp4_comparison), *[POINTER(fp4_floats)] * 2)
_free = function("fp4_comparison_free", None, POINTER(fp4_comparison))
_mean = function("fp4_spread_mean", c_double, fp4_spread)
_compare_codes = function("fp4_compare_codes", fp4_code_comparison, *[POINTER(fp4_matrix)] * 2)


class Spread(NamedTuple):
    """Of an error, over the positions where both values are finite."""

    largest: float
    mean: float


class Difference(NamedTuple):
    row: int
    col: int
    expected: float
    got: float


@dataclass(frozen=True, eq=False)
class Comparison:
    """True if the tensors are equal. +0 equals -0, and NaN equals only NaN."""

    count: int
    bit_equal: int
    mismatches: int
    not_finite: int  # mismatches with NaN or Inf on a side
    absolute: Spread
    relative: Spread
    ulps: Spread
    ulps_of: FloatType
    worst: tuple[Difference, ...]
    # Mismatches. Past 2^20 rows or columns, neighbours share an entry.
    by_row: NDArray[np.int64] = field(repr=False)
    by_column: NDArray[np.int64] = field(repr=False)
    # How many differ, between quantized tensors of one format.
    scales: int = 0
    codes: int = 0

    def __bool__(self) -> bool:
        return not (self.mismatches or self.scales or self.codes)

    def __str__(self) -> str:
        lines = [f"bit-equal: {self.bit_equal} of {self.count}", f"mismatches: {self.mismatches}"]
        if self.not_finite:
            lines[-1] += f", {self.not_finite} of them with NaN or Inf"
        if self.scales or self.codes:
            lines.append(f"scale bytes that differ: {self.scales}; codes: {self.codes}")
        if self.mismatches > self.not_finite:
            lines.append(
                f"largest error: {self.absolute.largest:.4g} absolute, "
                f"{self.relative.largest:.4g} relative, "
                f"{self.ulps.largest:.4g} ulps of {self.ulps_of}"
            )
        lines += [
            f"at ({row}, {col}): expected {expected:.9g}, got {got:.9g}"
            for row, col, expected, got in self.worst
        ]
        return "\n".join(lines)


def _mismatches(profile: fp4_profile) -> NDArray[np.int64]:
    lines = (fp4_line_error * profile.count).from_address(addressof(profile.lines.contents))
    return np.array(np.frombuffer(lines, np.dtype(fp4_line_error))["mismatches"])


def compare_floats(expected: Floats, got: Floats, ulps_of: FloatType) -> Comparison:
    made = fp4_comparison()
    try:
        _begin(made, expected.struct.rows, expected.struct.cols, FLOAT_TYPES.index(ulps_of))
        _add(made, expected.struct, got.struct)
        spreads = (made.absolute, made.relative, made.ulps)
        absolute, relative, ulps = (Spread(each.largest, _mean(each)) for each in spreads)
        worst = made.worst[: made.worst_count]
        return Comparison(
            made.count,
            made.bit_equal,
            made.mismatches,
            made.not_finite,
            absolute,
            relative,
            ulps,
            ulps_of,
            tuple(Difference(at.row, at.col, at.expected, at.got) for at in worst),
            _mismatches(made.by_row),
            _mismatches(made.by_col),
        )
    finally:
        _free(made)


def _values(given: Any, role: str, bits16: FloatType) -> tuple[Floats, Matrix | None]:
    if (tensor := as_quantized(given)) is None:
        return Floats.of(given, role, bits16), None
    matrix = Matrix(tensor)
    return dequantize_matrix(matrix, "f32"), matrix


def compare(expected: Operand, got: Operand, *, out_type: object = None) -> Comparison:
    """Compares float or quantized tensors of one shape. Leading dimensions count as rows.

    `out_type` is what the results were rounded to. By default it is the narrowest type that holds
    the values of both, unless either has a 16-bit type.
    """
    meant = None if out_type is None else float_type(out_type)
    sides = {"expected": expected, "got": got}
    names = [type_name(x, role) for role, x in sides.items() if not as_quantized(x)]
    bits16: FloatType = "f16" if meant == "f16" or (not meant and "float16" in names) else "bf16"
    (left, left_codes), (right, right_codes) = (_values(x, r, bits16) for r, x in sides.items())
    if left.values.squeeze().shape != right.values.squeeze().shape:
        raise ValueError(
            f"got is {list(right.values.shape)}, but expected is {list(left.values.shape)}"
        )
    if not meant:
        stated = (k for k in FLOAT_TYPES[:2] if k in (left.type, right.type))
        fitting = (k for k in FLOAT_TYPES if left.fits(k) and right.fits(k))
        meant = next(stated, None) or next(fitting)
    result = compare_floats(left, right, meant)
    if left_codes and right_codes and left_codes.format == right_codes.format:
        differing = _compare_codes(left_codes.struct, right_codes.struct)
        result = replace(result, scales=differing.scales, codes=differing.codes)
    return result
