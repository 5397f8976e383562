"""Writes tests/files/samples with the real numpy, ml_dtypes, safetensors and gguf packages.

Every float sample holds the same values, and so does every quantized sample of one format, so
that the tests can state them as formulas.
"""

import json
import sys
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes
import numpy as np
import torch
from safetensors.torch import save_file

ROWS, COLS = 3, 64
INDEX = np.arange(ROWS * COLS).reshape(ROWS, COLS)
FLOATS = (INDEX - 90) / 4
CODES = ((INDEX * 7 + INDEX // 16) % 16).astype(np.uint8)
PACKED = CODES[:, 0::2] | CODES[:, 1::2] << 4
E8M0 = (120 + np.arange(ROWS * 2)).astype(np.uint8).reshape(ROWS, 2)
E4M3 = (48 + np.arange(ROWS * 4)).astype(np.uint8).reshape(ROWS, 4)


def write_npy(folder: Path) -> None:
    bf16 = FLOATS.astype(ml_dtypes.bfloat16)
    arrays = {
        "f16": FLOATS.astype("<f2"),
        "f32-big-endian": FLOATS.astype(">f4"),
        "f64-big-endian-fortran": np.asfortranarray(FLOATS.astype(">f8").reshape(3, 2, 32)),
        "bf16-v2": bf16,
        "bf16-i2-fortran": np.asfortranarray(bf16.view("<i2")),
        "unpacked.data": CODES.view(ml_dtypes.float4_e2m1fn),
        "unpacked.scales": E4M3.view(ml_dtypes.float8_e4m3fn),
        "object": np.array([None], dtype=object),
        "structured": np.zeros(2, dtype=[("a", "f4"), ("b", "u1")]),
    }
    for name, array in arrays.items():
        np.save(folder / f"{name}.npy", array)
    for version in (2, 3):
        with open(folder / f"f32-version-{version}.npy", "wb") as file:
            np.lib.format.write_array(file, FLOATS.astype("<f4"), version=(version, 0))
    np.savez(folder / "archive.npz", x=np.zeros(1))


def write_safetensors(folder: Path) -> None:
    def tensor(array: Any, dtype: Any = torch.uint8) -> Any:
        return torch.from_numpy(array.copy()).view(dtype)

    e4m3 = torch.float8_e4m3fn
    modelopt = {
        "modelopt.weight": tensor(PACKED),
        "modelopt.weight_scale": tensor(E4M3, e4m3),
        "modelopt.weight_scale_2": torch.tensor(0.25),
    }
    others = {
        "float.weight": torch.from_numpy(FLOATS).to(torch.bfloat16),
        "ct-nv.weight_packed": tensor(PACKED),
        "ct-nv.weight_scale": tensor(E4M3, e4m3),
        "ct-nv.weight_global_scale": torch.tensor([4.0]),
        "ct-mx.weight_packed": tensor(PACKED),
        "ct-mx.weight_scale": tensor(E8M0),
        "quark.weight": tensor(PACKED),
        "quark.weight_scale": tensor(E8M0),
        "typed.weight": tensor(PACKED, torch.float4_e2m1fn_x2),
        "typed.weight_scale": tensor(E8M0, torch.float8_e8m0fnu),
        "oss.blocks": tensor(PACKED.reshape(1, ROWS, 2, 16)),
        "oss.scales": tensor(E8M0.reshape(1, ROWS, 2)),
        "experts_blocks": tensor(PACKED.reshape(ROWS, 1, 2, 16)),
        "experts_scales": tensor(E8M0.reshape(ROWS, 1, 2)),
        "fp8.weight": tensor(PACKED, e4m3),
        "fp8.weight_scale": tensor(E4M3, e4m3),
    }
    save_file(modelopt | others, folder / "layers.safetensors", metadata={"format": "pt"})
    shards = {name: f"model-0000{i + 1}-of-00004.safetensors" for i, name in enumerate(modelopt)}
    for name, shard in shards.items():
        save_file({name: modelopt[name]}, folder / shard)
    shards["absent.weight"] = "model-00004-of-00004.safetensors"
    (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": shards}) + "\n")


def ggml_blocks(codes: Any, scales: Any, group: int, groups: int) -> Any:
    """Plain codes and scales in ggml's order: `groups` scales, then their groups' bytes."""
    halves = codes.reshape(-1, 2, group // 2)
    data = (halves[:, 0] | halves[:, 1] << 4).reshape(-1, groups * group // 2)
    return np.hstack([scales.reshape(-1, groups), data]).reshape(len(codes), -1)


def write_gguf(path: Path, tensors: dict[str, tuple[Any, Any]], each: int = 0) -> None:
    """With `each`, a split file of that many tensors a part."""
    writer = gguf.GGUFWriter(path, "sample", split_max_tensors=each)
    if not each:
        writer.add_custom_alignment(64)
    writer.add_array("words", ["a", "", "three"])
    writer.add_array("nested", [[1, 2], [3]])
    writer.add_float64("real", 0.5)
    for name, (array, kind) in tensors.items():
        writer.add_tensor(name, array, raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def write_all(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    write_npy(folder)
    write_safetensors(folder)
    kinds = gguf.GGMLQuantizationType
    floats = FLOATS.astype(np.float32)
    tensors = {
        "float.weight": (gguf.quantize(floats, kinds.BF16), kinds.BF16),
        "q8.weight": (gguf.quantize(floats, kinds.Q8_0), kinds.Q8_0),
        "nv.scale": (np.array([0.25], np.float32), None),
        "nv.weight": (ggml_blocks(CODES, E4M3, 16, 4), kinds.NVFP4),
        "mx.weight": (ggml_blocks(CODES, E8M0, 32, 1), kinds.MXFP4),
    }
    write_gguf(folder / "layers.gguf", tensors)
    write_gguf(
        folder / "split.gguf", {name: tensors[name] for name in ("nv.weight", "nv.scale")}, 1
    )


if __name__ == "__main__":
    write_all(Path(sys.argv[1]))
