"""Each producer writes a layer with its own code. We must read the values that it dequantizes."""

import json
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import mlx.core as mx
import mlx.nn
import numpy as np
import torch
from comfy_kitchen.tensor.nvfp4 import TensorCoreNVFP4Layout
from compressed_tensors.compressors import BaseCompressor
from compressed_tensors.quantization import preset_name_to_scheme
from compressed_tensors.quantization.utils import calculate_qparams, generate_gparam
from modelopt.torch.export.diffusers_utils import swizzle_nvfp4_scales
from modelopt.torch.quantization.qtensor import NVFP4QTensor
from safetensors.torch import save_file
from torchao.prototype.mx_formats.mx_tensor import MXTensor
from torchao.prototype.mx_formats.nvfp4_tensor import NVFP4Tensor, per_tensor_amax_to_scale
from torchao.prototype.safetensors.safetensors_support import flatten_tensor_state_dict
from transformers import AutoModelForCausalLM
from trial import Trial

# The second needs no padding when its scales are swizzled, so its shapes do not show that.
SHAPES = ((48, 96), (128, 256))


def comfy(in_header: bool, x: Any, path: Path) -> Any:
    codes, parameters = TensorCoreNVFP4Layout.quantize(x.float())
    parts = TensorCoreNVFP4Layout.state_dict_tensors(codes, parameters)
    tensors = {f"l.weight{suffix}": part.contiguous() for suffix, part in parts.items()}
    mark = {"format": "nvfp4"}
    if in_header:
        save_file(tensors, path, {"_quantization_metadata": json.dumps({"layers": {"l": mark}})})
    else:
        text = torch.tensor(list(json.dumps(mark).encode()), dtype=torch.uint8)
        save_file(tensors | {"l.comfy_quant": text}, path)
    return TensorCoreNVFP4Layout.dequantize(codes, parameters)


def compressed_parts(preset: str, x: Any) -> tuple[Any, Any, Any]:
    """The compressor, its scheme and its tensors, by the calls of llm-compressor's observer."""
    scheme = preset_name_to_scheme(preset, ["Linear"])
    blocks = x.unflatten(1, (-1, scheme.weights.group_size))
    parts = {"weight": x}
    if preset.startswith("NV"):
        largest = x.abs().max().reshape(1)
        parts["weight_global_scale"] = generate_gparam(-largest, largest)
    parts["weight_scale"], _ = calculate_qparams(
        blocks.amin(-1), blocks.amax(-1), scheme.weights, parts.get("weight_global_scale")
    )
    compressor = BaseCompressor.get_value_from_registry(f"{preset[:5].lower()}-pack-quantized")
    return compressor, scheme, compressor.compress(parts, scheme)


def compressed_tensors(preset: str, x: Any, path: Path) -> Any:
    compressor, scheme, parts = compressed_parts(preset, x)
    save_file({f"l.{name}": part for name, part in parts.items()}, path)
    return compressor.decompress(parts, scheme)["weight"]


def mlx_layer(mode: str, x: Any, path: Path) -> Any:
    linear = mlx.nn.Linear(x.shape[1], x.shape[0], bias=False)
    linear.weight = mx.array(x.float().numpy())
    layer = mlx.nn.QuantizedLinear.from_linear(linear, mode=mode)
    mx.save_safetensors(str(path), {f"l.{name}": part for name, part in layer.parameters().items()})
    values = mx.dequantize(layer.weight, layer.scales, mode=mode, dtype=mx.float32)
    return torch.from_numpy(np.array(values))


def modelopt(swizzled: bool, x: Any, path: Path) -> Any:
    q, scales, scale = NVFP4QTensor.quantize(x, 16)
    tensors = {"l.weight": q._quantized_data, "l.weight_scale": scales, "l.weight_scale_2": scale}
    if swizzled:
        header = {"quantization_config": json.dumps({"quant_method": "modelopt"})}
        save_file(swizzle_nvfp4_scales(tensors), path, header)
    else:
        save_file(tensors, path)
    return q.dequantize(torch.float32, scale=scales, double_scale=scale, block_sizes={-1: 16})


def torchao(kind: str, swizzled: bool, x: Any, path: Path) -> Any:
    if kind == "MXFP4":
        q = MXTensor.to_mx(x, torch.float4_e2m1fn_x2, is_swizzled_scales=swizzled)
    else:
        scale = per_tensor_amax_to_scale(x.abs().max()) if kind == "NVFP4" else None
        q = NVFP4Tensor.to_nvfp4(x, per_tensor_scale=scale, is_swizzled_scales=swizzled)
    tensors, metadata = flatten_tensor_state_dict({"l.weight": q})
    save_file(tensors, path, metadata)
    return q.dequantize(torch.float32)


PRODUCERS: dict[str, Callable[[Any, Path], Any]] = {
    "comfy-kitchen, marked by a tensor": partial(comfy, False),
    "comfy-kitchen, marked in the header": partial(comfy, True),
    "compressed-tensors MXFP4": partial(compressed_tensors, "MXFP4A16"),
    "compressed-tensors NVFP4": partial(compressed_tensors, "NVFP4A16"),
    "MLX MXFP4": partial(mlx_layer, "mxfp4"),
    "MLX NVFP4": partial(mlx_layer, "nvfp4"),
    "ModelOpt": partial(modelopt, False),
    "ModelOpt, swizzled": partial(modelopt, True),
    **{
        f"torchao {kind}{', swizzled' * swizzled}": partial(torchao, kind, swizzled)
        for kind in ("MXFP4", "NVFP4", "one-level NVFP4")
        for swizzled in (False, True)
    },
}


def record_values(trial: Trial, check: str, name: str, theirs: Any, *options: str) -> None:
    """Producers round the product of their two scales, and then the value, where we round once."""
    trial.run("dequantize", name, *options, "-o", "y.npy")
    ours, values = trial.load("y.npy"), theirs.detach().float().numpy()
    step = max(torch.finfo(theirs.dtype).eps, 2 * torch.finfo(torch.float32).eps)
    trial.record(check, ours == values, {"last bit": np.abs(ours - values) <= step * np.abs(ours)})


def check_layers(trial: Trial) -> None:
    for shape in SHAPES:
        x = torch.from_numpy(trial.random.standard_t(3, shape)).bfloat16()
        for name, write in PRODUCERS.items():
            theirs = write(x, trial.folder / "w.safetensors")
            is_unsaid = name == "ModelOpt, swizzled" and shape == SHAPES[1]
            options = ("--layout", "blocked") if is_unsaid else ()
            record_values(trial, name, "w.safetensors:l", theirs, *options)


def check_model(trial: Trial, folder: str) -> None:
    """transformers holds the weights that we wrote, in one file or in shards."""
    model = AutoModelForCausalLM.from_pretrained(folder)
    model.save_pretrained(trial.folder / "sharded", max_shard_size="100MB")
    for source, recipe in ((folder, "mx-even"), ("sharded", "nv-modelopt")):
        trial.run("quantize", source, "--recipe", recipe, "-o", "model")
        model = AutoModelForCausalLM.from_pretrained(trial.folder / "model")
        model(torch.arange(8)[None])  # which unpacks the weights
        for name, module in model.named_modules():
            if name.endswith("_proj"):
                record_values(trial, f"transformers, {recipe}", f"model:{name}", module.weight)
        shutil.rmtree(trial.folder / "model")
