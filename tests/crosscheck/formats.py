"""Our formats, layouts, files and product beside ml_dtypes, torchao, gguf and safetensors."""

import filecmp
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes
import numpy as np
import samples
import torch
from safetensors import safe_open
from torchao.prototype.mx_formats.utils import to_blocked
from trial import Trial, same_floats, unpack

E2M1 = ml_dtypes.float4_e2m1fn
SCALE_TYPES = {32: ml_dtypes.float8_e8m0fnu, 16: ml_dtypes.float8_e4m3fn}
OUT_TYPES = {"f32": np.float32, "bf16": ml_dtypes.bfloat16, "f16": np.float16}


def decode(codes: Any, scales: Any, block: int) -> Any:
    factors = scales.view(SCALE_TYPES[block]).astype(np.float64).repeat(block, axis=-1)
    return codes.view(E2M1).astype(np.float64) * factors


def every_block(block: int) -> tuple[Any, Any]:
    """Each code under each scale byte."""
    codes = np.tile(np.arange(16, dtype=np.uint8), (256, 4))
    return codes, np.arange(256, dtype=np.uint8).reshape(-1, 1).repeat(64 // block, axis=1)


def check_rounding(trial: Trial) -> None:
    for dtype in (ml_dtypes.bfloat16, np.float16):
        values = np.arange(1 << 16, dtype=np.uint16).view(dtype)
        values = values[np.abs(values.astype(np.float32)) < 8]
        blocks = np.full((len(values), 32), 4, dtype)  # so that the scale is 1
        blocks[:, 0] = values
        trial.run("quantize", trial.save("x.npy", blocks), "--recipe", "mx-floor", "-o", "q")
        codes = unpack(trial.load("q.data.npy"))[:, 0]
        trial.record("ml_dtypes rounding to E2M1", codes == values.astype(E2M1).view(np.uint8))
    wanted = np.arange(0x3C80, 0x43E1, dtype=np.uint16).view(ml_dtypes.bfloat16)  # 2^-6 to 448
    blocks = (wanted.astype(np.float32) * 6).reshape(-1, 1).repeat(16, axis=1)
    trial.run("quantize", trial.save("x.npy", blocks), "--recipe", "nv-torchao", "-o", "q")
    scales = trial.load("q.scales.npy").ravel()
    trial.record("ml_dtypes rounding to E4M3", scales == wanted.astype(SCALE_TYPES[16]).view("u1"))


def check_decoding(trial: Trial) -> None:
    for block, scale_type in SCALE_TYPES.items():
        codes, scales = every_block(block)
        trial.save("all.data.npy", codes.view(E2M1))
        trial.save("all.scales.npy", scales.view(scale_type))
        for name, dtype in OUT_TYPES.items():
            trial.run("dequantize", "all", "--out-type", name, "-o", "y.npy")
            expected = decode(codes, scales, block).astype(dtype)
            same = same_floats(trial.load("y.npy").view(dtype), expected)
            trial.record("ml_dtypes decoding", same)


def check_gguf(trial: Trial) -> None:
    kinds = gguf.GGMLQuantizationType
    for block, kind in ((32, kinds.MXFP4), (16, kinds.NVFP4)):
        codes, scales = every_block(block)
        codes = trial.random.permuted(codes, axis=1)
        blocks = samples.ggml_blocks(codes, scales, block, 1 if block == 32 else 4)
        samples.write_gguf(trial.folder / "w.gguf", {"w": (blocks, kind)})
        trial.run("dequantize", "w.gguf:w", "-o", "y.npy")
        ours, theirs = trial.load("y.npy"), gguf.dequantize(blocks, kind)
        known = {"NaN scale": np.isnan(ours), "-0": (ours == 0) & (theirs == 0)}
        if block == 16:
            known["negative scale"] = scales.repeat(block, axis=1) >= 0x80
        trial.record(f"gguf decoding of {kind.name}", same_floats(ours, theirs), known)


def check_layout(trial: Trial) -> None:
    for _ in range(8):
        scales = trial.random.integers(0, 256, trial.random.integers(1, [400, 40]), np.uint8)
        trial.run("layout", trial.save("s.npy", scales), "--to", "blocked", "-o", "y.npy")
        theirs = to_blocked(torch.from_numpy(scales)).numpy()
        trial.record("torchao blocked layout", trial.load("y.npy") == theirs)


def read_layer(path: Path, codes: str, block: int) -> Any:
    """The values of the layer `w` in a file that we wrote, with no tensor scale."""
    with safe_open(path, "pt") as file:
        data = file.get_tensor(f"w.{codes}").numpy()
        scales = file.get_tensor("w.weight_scale").view(torch.uint8).numpy()
    return decode(unpack(data), scales, block)


def check_product(trial: Trial, weights: str) -> None:
    """f64 holds these sums exactly, so rounding them gives the exact product."""
    matrix = f"{weights}:model.layers.15.mlp.down_proj.weight"
    trial.save("a.npy", trial.random.normal(size=(64, 1536)).astype(np.float32))
    for recipe, codes, block in (("mx-even", "weight_packed", 32), ("nv-torchao", "weight", 16)):
        trial.run("quantize", "a.npy", "--recipe", recipe, "-o", "a.safetensors:w")
        trial.run("quantize", matrix, "--recipe", recipe, "-o", "b.safetensors:w")
        a, b = (read_layer(trial.folder / f"{name}.safetensors", codes, block) for name in "ab")
        options = ("--recipe", recipe, "--out-type", "f32")
        trial.run("gemm", "--a", "a.npy", "--b", matrix, *options, "-o", "c.npy")
        same = trial.load("c.npy") == (a @ b.T).astype(np.float32)
        trial.record("safetensors output, and numpy's product", same)


def check_samples(trial: Trial) -> None:
    """The files that the C tests read are what the packages write."""
    samples.write_all(trial.folder / "samples")
    committed = Path(__file__).parents[1] / "files" / "samples"
    files = [file for file in (trial.folder / "samples").iterdir() if file.suffix != ".npz"]
    same = [filecmp.cmp(file, committed / file.name, shallow=False) for file in files]
    trial.record("sample files of the tests", np.array(same))
