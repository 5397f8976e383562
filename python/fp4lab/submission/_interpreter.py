"""Makes Triton's interpreter compute as a GPU does.

As it comes, it lacks `dot_scaled`, does arithmetic on the bits of bf16 values as if they were
integers, truncates where a GPU rounds, and casts floats to integers as the host does. A right
kernel would fail in it, and some wrong ones pass.
"""

import ctypes
from collections.abc import Callable
from typing import Any

import numpy as np
import numpy.typing as npt
import torch
import triton.language as tl
from triton.runtime import autotuner, interpreter
from triton.runtime.interpreter import InterpreterBuilder, TensorHandle

from fp4lab._library import UnsupportedError, function

Array = npt.NDArray[Any]

# The types that the interpreter holds as bits.
_RAW = {
    "bf16": torch.bfloat16,
    "fp8e4nv": torch.float8_e4m3fn,
    "fp8e5": torch.float8_e5m2,
    "fp8e4b8": torch.float8_e4m3fnuz,
    "fp8e5b16": torch.float8_e5m2fnuz,
}


def _reference_values(name: str, count: int) -> Array:
    value = function(f"fp4_{name}_value", ctypes.c_float, ctypes.c_uint8)
    return np.array([value(code) for code in range(count)], dtype=np.float64)


_E2M1 = _reference_values("e2m1", 16)
_E8M0 = _reference_values("e8m0", 256)
_E4M3 = _reference_values("e4m3", 256)


def _is_raw(dtype: Any) -> bool:
    return dtype.scalar.name in _RAW


def _values(handle: Any) -> Array:
    if not _is_raw(handle.dtype):
        return np.asarray(handle.data)
    return (
        torch.from_numpy(np.array(handle.data)).view(_RAW[handle.dtype.scalar.name]).float().numpy()
    )


def _rounded(values: Array, dtype: Any) -> Any:
    """To nearest even. The 8-bit types saturate."""
    dtype = dtype.scalar
    if not _is_raw(dtype):
        return TensorHandle(values.astype(interpreter._get_np_dtype(dtype)), dtype)
    narrow = _RAW[dtype.name]
    wide = torch.from_numpy(np.array(values, dtype=np.float32))
    if narrow.itemsize == 1:
        wide = wide.clamp(torch.finfo(narrow).min, torch.finfo(narrow).max)
    bits = wide.to(narrow).view(torch.uint8 if narrow.itemsize == 1 else torch.uint16)
    return TensorHandle(bits.numpy(), dtype)


def _on_values(original: Callable[..., Any]) -> Callable[..., Any]:
    """The operation in f32, and then rounded, where its operands are held as bits."""

    def operation(builder: Any, *arguments: Any) -> Any:
        raw = [a for a in arguments if isinstance(a, TensorHandle) and _is_raw(a.dtype)]
        wide = [
            _rounded(_values(a), tl.float32) if any(a is r for r in raw) else a for a in arguments
        ]
        result = original(builder, *wide)
        if not raw or result.data.dtype == np.bool_:
            return result
        return _rounded(result.data, raw[0].dtype)

    return operation


def _cast(wraps: bool) -> Callable[..., Any]:
    def cast(builder: Any, source: Any, to: Any) -> Any:
        values, to = _values(source), to.scalar
        if source.dtype.is_floating() and to.is_int() and to.int_bitwidth > 1:
            limits = np.iinfo(interpreter._get_np_dtype(to))
            low, high = (-(2.0**63), 2.0**63) if wraps else (limits.min, limits.max + 1.0)
            whole = np.trunc(np.nan_to_num(values.astype(np.float64)))
            values = np.clip(whole, low, np.nextafter(high, 0))
            values = values.astype(np.int64) if wraps else values
        return _rounded(values, to)

    return cast


def _convert(original: Callable[..., Any]) -> Callable[..., Any]:
    def convert(builder: Any, source: Any, to: Any, rounding: Any) -> Any:
        if "rtz" in str(rounding).lower():
            return original(builder, source, to, rounding)
        return _rounded(_values(source), to)

    return convert


def _accumulate(left: Array, right: Array, sums: Any) -> Any:
    product = left.astype(np.float64) @ right.astype(np.float64)
    return _rounded(product + _values(sums), sums.dtype)


def _dot(original: Callable[..., Any]) -> Callable[..., Any]:
    def dot(builder: Any, left: Any, right: Any, sums: Any, *options: Any) -> Any:
        if not _is_raw(left.dtype) and not _is_raw(right.dtype):
            return original(builder, left, right, sums, *options)
        return _accumulate(_values(left), _values(right), sums)

    return dot


def _dequantized(values: Array, scales: Any, form: Any, packs_k: bool) -> Array:
    """Of an operand whose last axis is K."""
    if form.name == "E2M1":
        values = values if packs_k else values.swapaxes(-1, -2)
        codes = np.stack([values & 15, values >> 4], -1).reshape(*values.shape[:-1], -1)
        values = _E2M1[codes if packs_k else codes.swapaxes(-1, -2)]
    if scales is None:
        return values
    factors = (_E4M3 if scales.dtype.is_fp8e4nv() else _E8M0)[scales.data.view(np.uint8)]
    return np.asarray(values * factors.repeat(values.shape[-1] // factors.shape[-1], -1))


def _dot_scaled(builder: Any, *arguments: Any) -> Any:
    left, left_scales, left_form, right, right_scales, right_form = arguments[:6]
    _fast_math, left_packs_k, right_packs_k, sums = arguments[6:]
    rows = _dequantized(_values(left), left_scales, left_form, left_packs_k)
    columns = _dequantized(_values(right).swapaxes(-1, -2), right_scales, right_form, right_packs_k)
    return _accumulate(rows, columns.swapaxes(-1, -2), sums)


def _with_constant_formats(original: Callable[..., Any]) -> Callable[..., Any]:
    """The compiler wraps the formats' names, and the interpreter does not."""

    def dot_scaled(*arguments: Any) -> Any:
        return original(*(tl.constexpr(a) if isinstance(a, str) else a for a in arguments))

    return dot_scaled


def _sum(original: Callable[..., Any]) -> Callable[..., Any]:
    def add_up(reduction: Any, tensor: Any) -> Any:
        if not _is_raw(tensor.dtype):
            return original(reduction, tensor)
        sums = _values(tensor.handle).sum(reduction.axis, keepdims=reduction.keep_dims)
        bits = _rounded(np.atleast_1d(sums), tensor.dtype).data
        return reduction.to_tensor(bits.reshape(sums.shape)[()], tensor.dtype)

    return add_up


def _indexable(original: Callable[..., Any]) -> Callable[..., Any]:
    """NumPy 2.4 no longer takes an array of one element for a number, as a loop's bound is."""

    def patch(tensor: Any, *scope: Any) -> None:
        original(tensor, *scope)
        tensor.__index__ = lambda self: int(self.handle.data.item())

    return patch


def install(wraps_casts: bool) -> None:
    """For the rest of the process."""
    np.seterr(all="ignore")
    builder = InterpreterBuilder
    try:
        for name in ("binary_op", "unary_op", "create_fma", "create_clampf"):
            setattr(builder, name, _on_values(getattr(builder, name)))
        builder.create_fp_to_fp = _convert(builder.create_fp_to_fp)
        builder.create_dot = _dot(builder.create_dot)
        semantic = interpreter.TritonSemantic
        semantic.dot_scaled = _with_constant_formats(semantic.dot_scaled)
        interpreter.ReduceOps.sum = _sum(interpreter.ReduceOps.sum)
        interpreter._patch_lang_tensor = _indexable(interpreter._patch_lang_tensor)
    except AttributeError as error:
        raise UnsupportedError(f"this Triton's interpreter is not like 3.6's: {error}") from None
    builder.cast_impl = _cast(wraps_casts)
    builder.create_minnumf = lambda self, a, b: self.binary_op(a, b, np.fmin)
    builder.create_maxnumf = lambda self, a, b: self.binary_op(a, b, np.fmax)
    builder.get_bf16 = lambda self, value: _rounded(np.array([value]), tl.bfloat16)
    builder.create_dot_scaled = _dot_scaled
    # With equal times the autotuner takes its first configuration.
    autotuner.Autotuner._bench = lambda *arguments, **options: [0.0]
