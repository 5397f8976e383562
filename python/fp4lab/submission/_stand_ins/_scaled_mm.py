"""`torch._scaled_mm` on FP4, which PyTorch has only for cards with FP4 units."""

from typing import Any

import torch
from torch import Tensor

import fp4lab
from fp4lab.submission._journal import cannot
from fp4lab.submission._stand_ins._operands import by_address, product, require, round_up, stand_in

_CODES = torch.float4_e2m1fn_x2
_BLOCKS = {torch.float8_e4m3fn: 16, torch.float8_e8m0fnu: 32}


def _operand(codes: Tensor, scales: Tensor, role: str, is_for_amd: bool) -> tuple[Tensor, Tensor]:
    """cuBLAS takes scales in the layout `blocked`, and hipBLASLt takes them plain."""
    require(scales.dtype in _BLOCKS, f"{role} is {scales.dtype}, not E4M3 or E8M0")
    require(scales.is_contiguous(), f"{role} is not contiguous")
    rows, cols = len(codes), 2 * codes.shape[1] // _BLOCKS[scales.dtype]
    if is_for_amd:
        require(scales.dtype == torch.float8_e8m0fnu, f"{role} is E4M3, which gfx950 lacks")
        return codes, by_address(scales, role, rows, cols)
    size = round_up(rows, 128) * round_up(cols, 4)
    require(scales.numel() == size, f"{role} has {scales.numel()} elements, not {size}")
    return codes, fp4lab.from_layout(scales, "blocked", (rows, cols))


def install(is_for_amd: bool) -> None:
    @stand_in
    def _scaled_mm(
        input: Tensor,
        mat2: Tensor,
        scale_a: Tensor,
        scale_b: Tensor,
        bias: Tensor | None = None,
        scale_result: Tensor | None = None,
        out_dtype: torch.dtype | None = None,
        use_fast_accum: bool = False,
        *,
        out: Tensor | None = None,
    ) -> Tensor:
        is_fp4 = input.dtype == mat2.dtype == _CODES
        if not is_fp4 or bias is not None or scale_result is not None:
            cannot("it needs a GPU: the stand-in for torch._scaled_mm has only FP4, with no bias")
        shapes = f"{list(input.shape)} and {list(mat2.shape)}"
        is_product = input.ndim == mat2.ndim == 2 and input.shape[1] == len(mat2)
        require(is_product, f"{shapes} are not [M, K/2] and [K/2, N]")
        require(input.stride(1) == mat2.stride(0) == 1, "K is not contiguous in both operands")
        kind = out.dtype if out is not None else out_dtype
        require(kind in (torch.bfloat16, torch.float16, torch.float32), f"out_dtype is {kind}")
        a = _operand(input, scale_a, "scale_a", is_for_amd)
        b = _operand(mat2.T, scale_b, "scale_b", is_for_amd)
        result = product(a, b, kind or torch.float32)
        return result if out is None else out.copy_(result)

    real = torch._scaled_mm

    def choose(*arguments: Any, **options: Any) -> Any:
        """A card may have FP8 units."""
        first = arguments[0] if arguments else options.get("input")
        with torch._C.DisableTorchFunction():
            is_real = isinstance(first, Tensor) and first.is_cuda and first.dtype != _CODES
        return (real if is_real else _scaled_mm)(*arguments, **options)

    vars(torch)["_scaled_mm"] = choose
