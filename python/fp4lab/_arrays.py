"""Between users' arrays or tensors, of any strides, and the host memory that the library takes.

PyTorch is never imported here: whoever has a tensor has imported it already.
"""

from __future__ import annotations

import math
import sys
from ctypes import POINTER, c_int
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias, TypeGuard

import numpy as np
from numpy.typing import NDArray

from fp4lab._library import function
from fp4lab._structs import FLOAT_TYPES, FloatType, fp4_floats

if TYPE_CHECKING:
    import torch

Array: TypeAlias = "NDArray[Any] | torch.Tensor"

CODES = "float4_e2m1fn_x2"
SCALES = {"mxfp4": "float8_e8m0fnu", "nvfp4": "float8_e4m3fn"}

_FLOAT_NAMES: dict[str, FloatType] = {
    "bfloat16": "bf16",
    "float16": "f16",
    "float32": "f32",
    "float64": "f64",
}
_TORCH_NAMES = {short: name for name, short in _FLOAT_NAMES.items()}
_STORED_AS = {"bf16": np.uint16, "f16": np.float16, "f32": np.float32, "f64": np.float64}
_BITS16 = ("uint16", "int16", "void16")
_BYTES = ("uint8", "int8", CODES, *SCALES.values())

_fit = function("fp4_floats_fit", c_int, POINTER(fp4_floats), c_int)


def is_tensor(value: object) -> TypeGuard[torch.Tensor]:
    return "torch" in sys.modules and isinstance(value, sys.modules["torch"].Tensor)


def type_name(array: object, role: str) -> str:
    if is_tensor(array):
        return str(array.dtype).removeprefix("torch.")
    if isinstance(array, np.ndarray):
        return str(array.dtype.name)
    raise TypeError(f"{role} is a {type(array).__name__}, not a NumPy array or a PyTorch tensor")


def _host(array: Any) -> NDArray[Any]:
    """The same bits in C order, copied only if need be."""
    if not is_tensor(array):
        return np.asarray(array, array.dtype.newbyteorder("="), order="C")
    module = sys.modules["torch"]
    bits = getattr(module, f"int{8 * array.element_size()}")
    return np.asarray(array.detach().resolve_neg().view(bits).cpu().numpy(), order="C")


def to_bytes(array: Array, role: str) -> NDArray[np.uint8]:
    if (name := type_name(array, role)) not in _BYTES:
        raise TypeError(f"{role} is {name}, but must be one of {', '.join(_BYTES)}")
    return _host(array).view(np.uint8)


def from_bytes(values: NDArray[np.uint8], like: Array, torch_type: str) -> Any:
    """A tensor on the device of `like` if that is one, else the array."""
    if not is_tensor(like):
        return values
    module = sys.modules["torch"]
    return module.from_numpy(values).to(like.device).view(getattr(module, torch_type))


def float_type(given: object) -> FloatType:
    """Of a name such as "bf16", or a dtype of NumPy or PyTorch."""
    name = str(getattr(given, "__name__", given)).removeprefix("torch.")
    for long, short in _FLOAT_NAMES.items():
        if name in (long, short) and short != "f64":
            return short
    raise ValueError(f"the output is bf16, f16 or f32, not {name}")


@dataclass(frozen=True)
class Floats:
    """Floats in host memory. bf16, which NumPy lacks, is held as its bits."""

    values: NDArray[Any]
    type: FloatType

    @staticmethod
    def of(array: Array, role: str, bits16: FloatType = "bf16") -> Floats:
        """`bits16` says what 16-bit integers hold."""
        name = type_name(array, role)
        kind = bits16 if name in _BITS16 else _FLOAT_NAMES.get(name)
        if kind is None:
            hint = "; give a quantized tensor with its scales" if name in _BYTES else ""
            raise TypeError(f"{role} is {name}, not bf16, f16, f32 or f64{hint}")
        return Floats(_host(array).view(_STORED_AS[kind]), kind)

    @staticmethod
    def empty(shape: tuple[int, ...], kind: FloatType) -> Floats:
        return Floats(np.empty(shape, _STORED_AS[kind]), kind)

    @property
    def struct(self) -> fp4_floats:
        """Leading dimensions count as rows."""
        *leading, cols = self.values.shape or (1,)
        return fp4_floats(
            FLOAT_TYPES.index(self.type), math.prod(leading), cols, self.values.ctypes.data
        )

    def fits(self, kind: FloatType) -> bool:
        return bool(_fit(self.struct, FLOAT_TYPES.index(kind)))

    def as_type(self, kind: FloatType) -> Floats:
        """For values that fit it."""
        if kind == self.type:
            return self
        with np.errstate(invalid="ignore", over="ignore"):
            wide = self.numbers().astype(np.float32)
            if kind != "bf16":
                return Floats(wide.astype(_STORED_AS[kind]), kind)
        wide[np.isnan(wide)] = np.nan  # the low half alone may be what makes one a NaN
        return Floats((wide.view(np.uint32) >> 16).astype(np.uint16), kind)

    def numbers(self) -> NDArray[Any]:
        if self.type != "bf16":
            return self.values
        return (self.values.astype(np.uint32) << 16).view(np.float32)

    def like(self, array: Array) -> Any:
        """As a tensor on the device of `array` if that is one. In NumPy, f32 holds bf16 values."""
        if not is_tensor(array):
            return self.numbers()
        module = sys.modules["torch"]
        bits = module.from_numpy(self.values.view(f"i{self.values.itemsize}"))
        return bits.view(getattr(module, _TORCH_NAMES[self.type])).to(array.device)
