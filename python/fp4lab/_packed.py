"""Weights in the weight-only kernels' layout, and the way there and back."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import POINTER, c_int, c_int64, c_void_p
from typing import Any, Literal, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from fp4lab._arrays import CODES, SCALES, from_bytes, is_tensor
from fp4lab._library import checked, function
from fp4lab._quantized import BLOCKS, Matrix, Quantized, as_quantized
from fp4lab._structs import FORMATS, Format, fp4_matrix

Gate = Literal["halves", "interleaved"]

STRIP = 16  # rows
SLICE_BYTES = 32 << 20

# An fp4_row_order is passed as its one member is.
_PLACE = (c_void_p, POINTER(fp4_matrix), c_int64, c_int64, c_int64, c_void_p)
_pack = checked("fp4_weights_pack", *_PLACE, c_void_p)
_unpack = checked("fp4_weights_unpack", *_PLACE, c_void_p, c_void_p, c_void_p)
_packed_bytes = function("fp4_packed_bytes", c_int64, c_int, c_int64, c_int64)
_cached_device = checked("fp4_cached_device", c_int, POINTER(c_void_p))


class Packed(NamedTuple):
    """A matrix for `linear`, or a stack of experts for `moe`. The bytes suit every device."""

    data: Tensor  # uint8, flat
    factors: Tensor | None  # f32: [N/16] of a matrix, [E] of a stack, [E, 2] with a gate
    format: Format
    shape: tuple[int, ...]  # of the values: [N, K] or [E, N, K]
    divides: bool
    gate: Gate | None

    @property
    def device(self) -> torch.device:
        return self.data.device

    def to(self, device: torch.device | str | int, *, non_blocking: bool = False) -> Packed:
        if isinstance(device, torch.dtype):
            raise TypeError(f"packed weights move to a device, and cannot become {device}")
        data, factors = self.data.to(device, non_blocking=non_blocking), self.factors
        if factors is not None:
            factors = factors.to(device, non_blocking=non_blocking)
        return self._replace(data=data, factors=factors)


@contextmanager
def _entered(device: torch.device) -> Iterator[tuple[c_void_p, int | None]]:
    """The library's device, which is current meanwhile, and PyTorch's stream on it."""
    if device.type not in ("cpu", "cuda"):
        raise ValueError(f"the operators run on cpu and cuda, not on {device}")
    index = -1 if device.index is None or device.type == "cpu" else device.index
    with torch.cuda.device(index):
        _cached_device(index, opened := c_void_p())
        yield opened, None if index < 0 else torch.cuda.current_stream().cuda_stream


def _interleaved_run(shape: tuple[int, ...], gate: Gate | None) -> int:
    return shape[-2] if gate == "halves" else 0


def _slices(shape: tuple[int, ...], run: int) -> Iterator[tuple[int, Any]]:
    """The first row of each slice, and its index: some experts, or some strips of one matrix."""
    *stack, n, k = shape
    step = max(2 * SLICE_BYTES // k // (run or STRIP), 1) * (run or STRIP)
    if stack and step >= n:
        yield from ((e * n, slice(e, e + step // n)) for e in range(0, stack[0], step // n))
        return
    for number, expert in enumerate(np.ndindex(*stack)):
        yield from ((number * n + r, (*expert, slice(r, r + step))) for r in range(0, n, step))


def _parts(given: object) -> list[Quantized[Any]]:
    parts = []
    for each in given if isinstance(given, list) and given else [given]:
        if (part := as_quantized(each)) is None:
            raise TypeError(f"q is a {type(each).__name__}, not a Quantized or a list of them")
        parts.append(part)
        if len(part.shape) not in (2, 3) or 0 in part.shape or part.shape[-2] % STRIP:
            raise ValueError(
                f"the weights are {list(part.shape)}, but must be [N, K] or [E, N, K], "
                f"with N a multiple of {STRIP} and no size 0"
            )
    kinds = {(part.format, part.shape[1:]) for part in parts}
    if len(parts) > 1 and kinds != {(parts[0].format, parts[0].shape[-1:])}:
        raise ValueError("weights to be joined must be matrices of one format and one K")
    return parts


def _spread(part: Quantized[Any], gate: Gate | None) -> NDArray[np.float32]:
    """Its tensor scales as the kernels read them."""
    *stack, n, _ = part.shape
    wanted = n // STRIP if not stack else 2 if gate else 1
    given = part.tensor_scales()
    scales = np.ones((math.prod(stack), 1), np.float32) if given is None else given
    if not np.isfinite(scales).all() or (part.divides and not scales.all()):
        raise ValueError("a tensor scale must be finite, and one that divides cannot be 0")
    if wanted % scales.shape[1]:
        raise ValueError(
            f"{scales.shape[1]} tensor scales for {n} rows: a matrix's bands are multiples of "
            f"{STRIP} rows, and an expert has one scale, or two if `gate` is given"
        )
    spread = scales.repeat(wanted // scales.shape[1], axis=1)
    return spread if gate else spread.reshape(-1)


def pack(
    q: Quantized[Any] | tuple[Any, ...] | list[Quantized[Any]],
    *,
    device: torch.device | str | int | None = None,
    gate: Gate | None = None,
) -> Packed:
    """Packs [N, K] weights for `linear`, or [E, N, K] for `moe`, with their tensor scales.

    A list of matrices, such as q, k and v, is joined along N. `gate` says where a stack of gate and
    up matrices has its gate rows: in the first of two "halves", or "interleaved", in the even rows.
    The result is on `device`, or else where `q` is. It is made a slice at a time, so packing from
    the host takes no other memory on a GPU.
    """
    parts = _parts(q)
    first = parts[0]
    shape = (*first.shape[:-2], sum(part.shape[-2] for part in parts), first.shape[-1])
    if gate not in (None, "halves", "interleaved") or (gate and len(shape) == 2):
        raise ValueError(f"gate is {gate!r}, but is 'halves' or 'interleaved', and only of a stack")
    directions = {part.divides for part in parts if part.tensor_scale is not None}
    if len(directions) > 1:
        raise ValueError("the tensor scales to be joined must all multiply, or all divide")
    spread = np.concatenate([_spread(part, gate) for part in parts])

    if device is None:
        device = first.data.device if is_tensor(first.data) else "cpu"
    rows, run, done = math.prod(shape[:-1]), _interleaved_run(shape, gate), 0
    size = _packed_bytes(FORMATS.index(first.format), rows, shape[-1])
    data = torch.empty(size, dtype=torch.uint8, device=device)
    with _entered(data.device) as (opened, stream):
        for part in parts:
            for row, index in _slices(part.shape, run):
                plain = Matrix(Quantized(part.data[index], part.scales[index]))
                _pack(opened, plain.struct, run, done + row, rows, data.data_ptr(), stream)
            done += part.shape[-2]
    factors = torch.from_numpy(spread).to(data.device) if directions else None
    return Packed(data, factors, first.format, shape, True in directions, gate)


def _gathered(factors: Tensor, is_stack: bool) -> float | Tensor:
    """The fewest tensor scales that say the same."""
    if (factors == factors.flatten()[0]).all():
        return float(factors.flatten()[0])
    if is_stack:
        return factors.clone()
    changes = (factors[1:] != factors[:-1]).nonzero().flatten() + 1
    return factors[:: math.gcd(len(factors), *changes.tolist())].clone()


def unpack(weights: Packed) -> Quantized[Tensor]:
    """What was packed, to the bit, on the same device."""
    packed, factors, format, shape, divides, gate = weights
    *leading, k = shape
    rows, run = math.prod(leading), _interleaved_run(shape, gate)
    size = _packed_bytes(FORMATS.index(format), rows, k)
    if (packed.dtype, packed.shape, packed.stride()) != (torch.uint8, (size,), (1,)):
        raise ValueError(f"{format} weights of {list(shape)} are {size} contiguous uint8")
    data = np.empty((*leading, k // 2), np.uint8)
    scales = np.empty((*leading, k // BLOCKS[format]), np.uint8)
    with _entered(packed.device) as (opened, stream):
        for row, index in _slices(shape, run):
            plain = Matrix(Quantized(data[index], scales[index]))
            to = plain.data.ctypes.data, plain.scales.ctypes.data
            _unpack(opened, plain.struct, run, row, rows, packed.data_ptr(), *to, stream)
    return Quantized(
        from_bytes(data, packed, CODES),
        from_bytes(scales, packed, SCALES[format]),
        None if factors is None else _gathered(factors, len(shape) == 3),
        divides,
    )
