"""Our recipes beside the quantizers of torchao, gguf and ggml, block by block."""

import ctypes
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import gguf
import ml_dtypes
import numpy as np
import torch
from producers import compressed_parts
from safetensors.torch import load_file
from torchao.prototype.mx_formats.config import ScaleCalculationMode
from torchao.prototype.mx_formats.mx_tensor import to_mx
from torchao.prototype.mx_formats.nvfp4_tensor import nvfp4_quantize, per_tensor_amax_to_scale
from trial import Trial, unpack

SHAPE = (256, 1024)
LAYERS = ("model.layers.0.", "model.layers.15.", "model.layers.29.")

Quantized = tuple[Any, Any]  # one code a byte, and the scale bytes


def as_bytes(tensor: Any) -> Any:
    return tensor.view(torch.uint8).numpy()


def torchao_mx(mode: str, x: Any) -> Quantized:
    scales, data = to_mx(x, torch.float4_e2m1fn_x2, 32, ScaleCalculationMode(mode))
    return unpack(as_bytes(data)), as_bytes(scales)


def torchao_nv(two_levels: bool, x: Any) -> Quantized:
    tensor_scale = per_tensor_amax_to_scale(x.abs().max()) if two_levels else None
    scales, data = nvfp4_quantize(x, 16, tensor_scale)
    return unpack(as_bytes(data)), as_bytes(scales)


def llmcompressor_nv(x: Any) -> Quantized:
    _, _, parts = compressed_parts("NVFP4A16", x)
    return unpack(as_bytes(parts["weight_packed"])), as_bytes(parts["weight_scale"])


def from_ggml_blocks(blocks: Any) -> Quantized:
    blocks = blocks.reshape(-1, 17)
    return np.hstack([blocks[:, 1:] & 15, blocks[:, 1:] >> 4]), blocks[:, 0]


def gguf_mx(x: Any) -> Quantized:
    return from_ggml_blocks(gguf.quantize(x.float().numpy(), gguf.GGMLQuantizationType.MXFP4))


def ggml_mx(library: str, x: Any) -> Quantized:
    values = np.ascontiguousarray(x.float().numpy())
    blocks = np.zeros(values.size // 32 * 17, np.uint8)
    quantize = ctypes.CDLL(library).quantize_row_mxfp4_ref
    quantize.argtypes = [ctypes.c_void_p, ctypes.c_void_p, ctypes.c_int64]
    quantize(values.ctypes.data, blocks.ctypes.data, values.size)
    return from_ggml_blocks(blocks)


def known_causes(recipe: str, blocks: Any, scales: Any) -> dict[str, Any]:
    """The blocks on which docs/crosscheck.md says that a release differs from the recipe."""
    if recipe.startswith("nv-"):
        return {}
    largest = np.abs(blocks).max(axis=1)
    causes = {"non-finite": ~np.isfinite(largest)}
    if recipe == "mx-ggml":
        return causes | {"tiny": (largest > 0) & (largest < 2.0**-125)}
    causes["tiny"] = (largest > 0) & (scales == 0)
    if recipe == "mx-even":
        causes["huge"] = largest >= 1.75 * 2.0**127
    if recipe == "mx-rceil":
        significand = np.frexp(largest)[0] * 2
        causes["threshold"] = (significand > 1.5) & (significand < 1.5 + 2.0**-16)
    return causes


@dataclass
class Peer:
    library: str
    recipe: str
    quantize: Callable[[Any], Quantized]
    two_levels: bool = False
    only_bf16: bool = False


def find_peers(ggml: str | None) -> list[Peer]:
    modes = ("floor", "even", "ceil", "rceil")
    return [
        *(Peer("torchao", f"mx-{mode}", partial(torchao_mx, mode)) for mode in modes),
        Peer("torchao", "nv-torchao", partial(torchao_nv, False)),
        Peer("torchao", "nv-torchao-global", partial(torchao_nv, True), two_levels=True),
        Peer(
            "compressed-tensors",
            "nv-llmcompressor",
            llmcompressor_nv,
            two_levels=True,
            only_bf16=True,
        ),
        Peer("gguf", "mx-ggml", gguf_mx),
        *([Peer("ggml", "mx-ggml", partial(ggml_mx, ggml))] if ggml else []),
    ]


def compare(trial: Trial, peer: Peer, group: str, name: str, x: Any) -> None:
    trial.run("quantize", name, "--recipe", peer.recipe, "-o", "q")
    scales = trial.load("q.scales.npy").ravel()
    codes = unpack(trial.load("q.data.npy")).reshape(len(scales), -1)
    their_codes, their_scales = peer.quantize(x)
    is_nan = (scales & 0x7F == 0x7F) if peer.recipe.startswith("nv-") else scales == 255
    same_codes = (codes == their_codes.reshape(codes.shape)).all(axis=1)
    same = (scales == their_scales.ravel()) & (same_codes | is_nan)
    blocks = x.float().numpy().reshape(codes.shape)
    known = known_causes(peer.recipe, blocks, scales) if group == "edges" else None
    trial.record(f"{peer.library} {peer.recipe}, {group}", same, known)


def scaled_blocks(random: Any, values: Any, least: int, most: int) -> Any:
    exponents = random.integers(least, most + 1, (values.size // 32, 1))
    return np.ldexp(values.reshape(-1, 32), exponents).reshape(SHAPE)


def random_tensors(random: Any) -> Iterator[tuple[str, Any, bool]]:
    """Each with its group, and whether a two-level recipe has a tensor scale for it."""
    yield "random", random.normal(size=SHAPE), True
    yield "random", random.standard_t(3, SHAPE) * 0.02, True
    yield "random", scaled_blocks(random, random.integers(-24, 25, SHAPE) / 4, -4, 4), True  # ties
    yield "random", random.normal(size=SHAPE) * (random.random(SHAPE) < 0.02), True
    steps = random.choice([1, 1.5, 1.75], SHAPE) + random.integers(-3, 4, SHAPE) * 2.0**-23
    steps[:, np.arange(SHAPE[1]) % 32 > 0] *= 0.3
    yield "edges", scaled_blocks(random, steps, -40, 40), True
    yield "edges", scaled_blocks(random, random.uniform(-2, 2, SHAPE), -135, -118), False
    yield "edges", scaled_blocks(random, random.uniform(-1.99, 1.99, SHAPE), 120, 127), False
    specials = random.choice([np.nan, np.inf, -np.inf], SHAPE)
    yield "edges", np.where(random.random(SHAPE) < 0.01, specials, random.normal(size=SHAPE)), False


def check_random(trial: Trial, peers: list[Peer]) -> None:
    for group, values, has_tensor_scale in random_tensors(trial.random):
        for ours, theirs in ((np.float32, torch.float32), (ml_dtypes.bfloat16, torch.bfloat16)):
            rounded = values.astype(np.float32).astype(ours)
            x = torch.from_numpy(rounded.astype(np.float32)).to(theirs)
            name = trial.save("x.npy", rounded)
            for peer in peers:
                takes_type = theirs == torch.bfloat16 or not peer.only_bf16
                if takes_type and (has_tensor_scale or not peer.two_levels):
                    compare(trial, peer, group, name, x)


def check_weights(trial: Trial, peers: list[Peer], path: str) -> None:
    for name, x in load_file(path).items():
        if x.ndim == 2 and name.startswith(LAYERS):
            for peer in peers:
                compare(trial, peer, "real weights", f"{path}:{name}", x)
