"""The shapes and dtypes of the operators' results, for tracing. A real call checks the rest."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from fp4lab._arrays import SCALES
from fp4lab._quantized import BLOCKS, Recipe
from fp4lab._structs import UNSCALED


def _round_up(size: int, step: int) -> int:
    return (size + step - 1) // step * step


def _shuffled_shape(layout: str, rows: int, cols: int) -> tuple[int, ...]:
    if layout == "aiter-scales":
        return (_round_up(rows, 256), _round_up(cols, 8))
    return (_round_up(rows, 128) * _round_up(cols, 4),)


def _mxfp4_mm(a: Tensor, b: Any, _: Any, b_shuffled: Any = None, *__: Any) -> Tensor:
    return a.new_empty((*a.shape[:-1], (b_shuffled if b is None else b).shape[0]))


def _nvfp4(a: Tensor, b: Tensor, _: Any = None, out_dtype: Any = torch.float16, *__: Any) -> Tensor:
    return a.new_empty((*a.shape[:-1], b.shape[-2]), dtype=out_dtype)


def _quantize(
    x: Tensor, recipe: str = "mx-even", layout: str = "plain", tensor_scale: Tensor | None = None
) -> tuple[Tensor, Tensor, Tensor]:
    rules = Recipe.named(recipe)
    *leading, k = x.shape
    cols = k // BLOCKS[rules.format]
    shape = (*leading, cols) if layout == "plain" else _shuffled_shape(layout, x.numel() // k, cols)
    derives = rules.scaling != UNSCALED and tensor_scale is None
    return (
        x.new_empty((*leading, k // 2), dtype=torch.float4_e2m1fn_x2),
        x.new_empty(shape, dtype=getattr(torch, SCALES[rules.format])),
        x.new_empty(() if derives else (0,), dtype=torch.float32),
    )


def _convert_weights(data: Tensor, scales: Tensor) -> tuple[Tensor, Tensor]:
    *batches, rows, cols = scales.shape
    is_nvfp4 = 8 * cols == data.shape[-1]
    shape = _shuffled_shape("blocked" if is_nvfp4 else "aiter-scales", rows, cols)
    return data.new_empty((0,) if is_nvfp4 else data.shape), scales.new_empty((*batches, *shape))


FAKES: dict[str, Callable[..., Any]] = {
    "mxfp4_mm": _mxfp4_mm,
    "nvfp4_gemm": lambda *given: _nvfp4(given[0], given[2], *given[5:]),
    "nvfp4_dual": lambda *given: _nvfp4(given[0], given[2], *given[8:]),
    "gpumode_nvfp4": lambda *_: None,
    "linear": lambda x, _packed, _is_nvfp4, n, *_: x.new_empty((*x.shape[:-1], n)),
    "moe": lambda x, *_: x.new_empty(x.shape),
    "quantize": _quantize,
    "convert_weights": _convert_weights,
}
