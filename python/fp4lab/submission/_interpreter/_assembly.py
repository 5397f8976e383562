"""What a kernel takes from outside the language: gfx950's conversions to FP4, and libdevice."""

import ctypes
import re
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np
import triton.language as tl
from triton.language.extra import libdevice
from triton.runtime.interpreter import InterpreterBuilder, TensorHandle

from fp4lab._library import function
from fp4lab.submission._interpreter._arithmetic import Array, rounded, values_of
from fp4lab.submission._interpreter._language import as_tensor, semantic
from fp4lab.submission._journal import UndecidedError, cannot, journal

_CONVERSION = re.compile(r"v_cvt_scalef32_pk_fp4_(bf16 \$0,\$1,\$2|f32 \$0,\$1,\$2,\$3)")

_e2m1_code = np.vectorize(function("fp4_e2m1_round", ctypes.c_uint8, ctypes.c_float), [np.uint32])


def _codes(values: Array, scales: Array) -> Array:
    """The instruction uses only a scale's exponent."""
    exponents = (scales.view(np.uint32) >> 23 & 255).astype(np.int32)
    if np.any(np.isnan(values) | (values != 0) & ((exponents == 0) | (exponents == 255))):
        reason = "it converts NaN, or with the scale exponent 0 or 255, whose result is unconfirmed"
        journal.stop(UndecidedError(reason))
    return np.asarray(_e2m1_code(np.ldexp(values, 127 - exponents)))


def _inline_asm(builder: Any, text: str, _: str, given: Any, kinds: Any, *options: Any) -> Any:
    instruction = " ".join(text.split()).replace(", ", ",")
    operands = [handle.data for handle in given]
    is_plain = options[-1] == 1 and all(operand.itemsize == 4 for operand in operands)
    if not is_plain or not _CONVERSION.fullmatch(instruction):
        cannot(f"it needs a GPU: the interpreter lacks the assembly '{instruction[:80]}'")
    *pair, scales = (np.ascontiguousarray(operand).view(np.uint32) for operand in operands)
    low, high = pair if len(pair) == 2 else (pair[0] << 16, pair[0] & 0xFFFF0000)
    byte = _codes(low.view(np.float32), scales) | _codes(high.view(np.float32), scales) << 4
    # The instruction leaves the rest of its register as it finds it.
    result = builder.create_int_cast(TensorHandle(byte | 0xA5A5A500, tl.uint32), kinds[0], False)
    return SimpleNamespace(get_result=lambda index: result)


_AS_IN_NUMPY = "ceil copysign exp exp2 floor ldexp log log2 rint sqrt tanh trunc"
_LIBDEVICE: dict[str, Callable[..., Array]] = {
    name: getattr(np, name) for name in _AS_IN_NUMPY.split()
} | {
    "fast_dividef": np.divide,
    "fast_expf": np.exp,
    "pow": np.power,
    "round": lambda x: np.trunc(x.astype(np.float64) + np.copysign(0.5, x)),
    "rsqrt": lambda x: 1 / np.sqrt(x),
}


def _from_libdevice(name: str) -> Callable[..., Any]:
    def evaluate(*arguments: Any) -> Any:
        if name not in _LIBDEVICE:
            cannot(f"it needs a GPU: the interpreter lacks libdevice.{name}")
        first, *others = map(as_tensor, arguments)
        for other in others:
            first, _ = semantic.broadcast_impl_value(first, other)
        result = _LIBDEVICE[name](*(values_of(tensor.handle) for tensor in (first, *others)))
        return tl.tensor(rounded(result, first.dtype), first.type)

    return evaluate


def amend(patch: Callable[[Any, str, Any], None]) -> None:
    """The compiler looks libdevice's functions up by name in its target's module."""
    patch(InterpreterBuilder, "create_inline_asm", _inline_asm)
    for name, member in list(vars(libdevice).items()):
        if callable(member):
            patch(libdevice, name, _from_libdevice(name))
