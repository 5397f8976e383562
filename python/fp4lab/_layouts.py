"""The shuffled layouts in which kernels read codes and scales."""

from __future__ import annotations

from collections.abc import Sequence
from ctypes import POINTER, c_char_p, c_int, c_int64, c_uint8, c_void_p
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray

from fp4lab._arrays import from_bytes, is_tensor, to_bytes, type_name
from fp4lab._library import checked
from fp4lab._quantized import T
from fp4lab._structs import fp4_extent

Layout = Literal["aiter-weight", "aiter-scales", "blocked", "gpumode-6d", "8x4"]
LAYOUTS: tuple[Layout, ...] = get_args(Layout)

_find = checked("fp4_layout_find", c_char_p, POINTER(c_int))
_bytes = checked("fp4_layout_bytes", c_int, fp4_extent, POINTER(c_int64))
_to = checked("fp4_layout_to", c_int, fp4_extent, c_void_p, c_uint8, c_void_p)
_from = checked("fp4_layout_from", c_int, fp4_extent, c_void_p, c_void_p)


def _measure(layout: str, shape: Sequence[int]) -> tuple[c_int, fp4_extent, int]:
    number, size = c_int(), c_int64()
    _find(str(layout).encode(), number)
    if len(shape) not in (2, 3) or not all(0 < each < 2**62 for each in shape):
        raise ValueError(f"the plain shape is {list(shape)}, not [R, C] or [R, C, L]")
    extent = fp4_extent(*(*shape, 1)[:3])
    _bytes(number, extent, size)
    return number, extent, size.value


def _shuffled_shape(layout: str, extent: fp4_extent) -> tuple[int, ...]:
    if layout == "gpumode-6d":
        return (32, 4, -(-extent.rows // 128), 4, -(-extent.cols // 4), extent.batches)
    batches = (extent.batches,) if extent.batches > 1 else ()
    if layout in ("blocked", "8x4"):
        return (*batches, -1)
    return (*batches, -(-extent.rows // 256) * 256 if layout == "aiter-scales" else extent.rows, -1)


def _like(values: NDArray[np.uint8], array: Any) -> Any:
    if is_tensor(array):
        return from_bytes(values, array, type_name(array, "it"))
    return values.view(array.dtype)


def to_layout(plain: T, layout: Layout, *, padding: int = 0) -> T:
    """Shuffles [R, C] or [R, C, L] bytes. The result has their dtype, and is in C order."""
    source = to_bytes(plain, "the plain array")
    number, extent, size = _measure(layout, source.shape)
    if not 0 <= padding <= 255:
        raise ValueError(f"the padding is {padding}, not a byte")
    shuffled = np.empty(size, np.uint8)
    _to(number, extent, source.ctypes.data, padding, shuffled.ctypes.data)
    result: T = _like(shuffled.reshape(_shuffled_shape(layout, extent)), plain)
    return result


def from_layout(shuffled: T, layout: Layout, shape: Sequence[int]) -> T:
    """The plain array of `shape`, which is [R, C] or [R, C, L], without the padding."""
    source = to_bytes(shuffled, "the shuffled array")
    number, extent, size = _measure(layout, shape)
    if source.size != size:
        raise ValueError(
            f"the shuffled array holds {source.size} bytes, but {list(shape)} in {layout} takes "
            f"{size}"
        )
    plain = np.empty(shape, np.uint8)
    _from(number, extent, source.ctypes.data, plain.ctypes.data)
    result: T = _like(plain, shuffled)
    return result
