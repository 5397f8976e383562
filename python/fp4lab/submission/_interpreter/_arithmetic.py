"""Makes Triton's interpreter compute as a GPU does.

As it comes, it may lack `dot_scaled`, does arithmetic on the bits of bf16 values as if they were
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
from triton.runtime import interpreter
from triton.runtime.interpreter import InterpreterBuilder, TensorHandle

from fp4lab._library import function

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


def values_of(handle: Any) -> Array:
    if not _is_raw(handle.dtype):
        return np.asarray(handle.data)
    return (
        torch.from_numpy(np.array(handle.data)).view(_RAW[handle.dtype.scalar.name]).float().numpy()
    )


def rounded(values: Array, dtype: Any) -> Any:
    """To nearest even. The 8-bit types saturate."""
    dtype = dtype.scalar
    if not _is_raw(dtype):
        return TensorHandle(values.astype(interpreter._get_np_dtype(dtype), copy=False), dtype)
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
            rounded(values_of(a), tl.float32) if any(a is r for r in raw) else a for a in arguments
        ]
        result = original(builder, *wide)
        if not raw or result.data.dtype == np.bool_:
            return result
        return rounded(result.data, raw[0].dtype)

    return operation


def _binary_op(builder: Any, left: Any, right: Any, operation: Callable[..., Array]) -> Any:
    if left.data.dtype == np.bool_:  # one bit wraps, where NumPy's saturates
        bits = operation(left.data.astype(np.int8), right.data.astype(np.int8)) & 1
        return TensorHandle(bits.astype(bool), tl.int1)
    result = operation(left.data, right.data)
    return TensorHandle(result, tl.int1) if result.dtype == bool else rounded(result, left.dtype)


def _fma(builder: Any, x: Any, y: Any, z: Any) -> Any:
    return rounded(values_of(x).astype(np.float64) * values_of(y) + values_of(z), z.dtype)


def _clamp(builder: Any, x: Any, low: Any, high: Any, nans: Any) -> Any:
    least, most = (np.fmin, np.fmax) if nans.name == "NONE" else (np.minimum, np.maximum)
    return builder.binary_op(builder.binary_op(x, low, most), high, least)


def _cast(wraps: bool) -> Callable[..., Any]:
    """Floats saturate. gfx950 converts them to 32 bits or more, and then drops the upper ones."""

    def cast(builder: Any, source: Any, to: Any) -> Any:
        values, to = values_of(source), to.scalar
        if source.dtype.is_floating() and to.is_int() and to.int_bitwidth > 1:
            through = np.int32 if wraps and to.int_bitwidth < 32 else interpreter._get_np_dtype(to)
            limits = np.iinfo(through)
            whole = np.trunc(np.nan_to_num(values.astype(np.float64)))
            values = np.clip(whole, limits.min, np.nextafter(limits.max + 1.0, 0)).astype(through)
        return rounded(values, to)

    return cast


def _convert(original: Callable[..., Any]) -> Callable[..., Any]:
    def convert(builder: Any, source: Any, to: Any, rounding: Any) -> Any:
        if "rtz" in str(rounding).lower():
            return original(builder, source, to, rounding)
        return rounded(values_of(source), to)

    return convert


def _accumulate(left: Array, right: Array, sums: Any) -> Any:
    product = left.astype(np.float64) @ right.astype(np.float64)
    return rounded(product + values_of(sums), sums.dtype)


def _dot(original: Callable[..., Any]) -> Callable[..., Any]:
    def dot(builder: Any, left: Any, right: Any, sums: Any, *options: Any) -> Any:
        if not _is_raw(left.dtype) and not _is_raw(right.dtype):
            return original(builder, left, right, sums, *options)
        return _accumulate(values_of(left), values_of(right), sums)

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
    rows = _dequantized(values_of(left), left_scales, left_form, left_packs_k)
    columns = _dequantized(
        values_of(right).swapaxes(-1, -2), right_scales, right_form, right_packs_k
    )
    return _accumulate(rows, columns.swapaxes(-1, -2), sums)


class _Format(str):
    """Triton takes a format's name as a constexpr up to 3.7, and as a string from then on."""

    @property
    def value(self) -> str:
        return str(self)


def _with_either_format(original: Callable[..., Any]) -> Callable[..., Any]:
    def dot_scaled(*arguments: Any) -> Any:
        return original(*(_Format(a) if isinstance(a, str) else a for a in arguments))

    return dot_scaled


def _sum(original: Callable[..., Any]) -> Callable[..., Any]:
    def add_up(reduction: Any, tensor: Any) -> Any:
        if not _is_raw(tensor.dtype):
            return original(reduction, tensor)
        sums = values_of(tensor.handle).sum(reduction.axis, keepdims=reduction.keep_dims)
        bits = rounded(np.atleast_1d(sums), tensor.dtype).data
        return reduction.to_tensor(bits.reshape(sums.shape)[()], tensor.dtype)

    return add_up


def _atomic(original: Callable[..., Any]) -> Callable[..., Any]:
    def update(builder: Any, how: Any, pointers: Any, values: Any, mask: Any, *rest: Any) -> Any:
        if how.name != "FADD" or values.dtype.scalar.name != "bf16":
            return original(builder, how, pointers, values, mask, *rest)
        addresses, waiting = pointers.data.ravel(), mask.data.ravel().astype(bool)
        addends, old = TensorHandle(values.data.ravel(), tl.bfloat16), np.zeros(waiting.size, "u2")
        while waiting.any():  # in each round, the first of the lanes that share an address
            lanes, now = np.flatnonzero(waiting), np.zeros_like(waiting)
            now[lanes[np.unique(addresses[lanes], return_index=True)[1]]] = True
            old = interpreter._interpreter.load(addresses, now, old, old.dtype)
            sums = builder.binary_op(TensorHandle(old, tl.bfloat16), addends, np.add)
            interpreter._interpreter.store(addresses, sums.data, now)
            waiting &= ~now
        return TensorHandle(old.reshape(values.data.shape), tl.bfloat16)

    return update


def _all_ones(builder: Any, kind: Any) -> Any:
    return TensorHandle(~np.zeros(1, interpreter._get_np_dtype(kind)), kind.scalar)


def amend(patch: Callable[[Any, str, Any], None], wraps_casts: bool) -> None:
    builder, semantic = InterpreterBuilder, interpreter.TritonSemantic
    methods = {
        "binary_op": _on_values(_binary_op),
        "unary_op": _on_values(builder.unary_op),
        "cast_impl": _cast(wraps_casts),
        "create_assume": lambda self, condition: None,
        "create_atomic_rmw": _atomic(builder.create_atomic_rmw),
        "create_clampf": _clamp,
        "create_dot": _dot(builder.create_dot),
        "create_dot_scaled": _dot_scaled,
        "create_fma": _fma,
        "create_fp_to_fp": _convert(builder.create_fp_to_fp),
        "create_maxnumf": lambda self, a, b: self.binary_op(a, b, np.fmax),
        "create_minnumf": lambda self, a, b: self.binary_op(a, b, np.fmin),
        "get_all_ones_value": _all_ones,
        "get_bf16": lambda self, value: rounded(np.array([value]), tl.bfloat16),
    }
    for name, method in methods.items():
        patch(builder, name, method)
    patch(semantic, "dot_scaled", _with_either_format(semantic.dot_scaled))
    patch(interpreter.ReduceOps, "sum", _sum(interpreter.ReduceOps.sum))
