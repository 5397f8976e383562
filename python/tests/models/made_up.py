"""Small models with seeded weights, saved in each convention, and their dequantized twins."""

import json
import re
import subprocess

import numpy as np
import pytest
import torch

import fp4lab
from fp4lab._library import COMMAND

transformers = pytest.importorskip("transformers")
safetensors = pytest.importorskip("safetensors.torch")

SIZES = {
    "hidden_size": 64,
    "intermediate_size": 96,
    "num_hidden_layers": 2,
    "vocab_size": 128,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 16,
    "eos_token_id": None,
    "bos_token_id": None,
    "pad_token_id": None,
}
EXPERTS = {"num_local_experts": 4, "num_experts_per_tok": 2}
QWEN_EXPERTS = {"num_experts": 4, "num_experts_per_tok": 2, "moe_intermediate_size": 32}
KINDS = {
    "llama": {"attention_bias": True, "tie_word_embeddings": True},
    "gpt_oss": EXPERTS | {"sliding_window": 8},
    "mixtral": EXPERTS,
    "qwen3_moe": QWEN_EXPERTS,
    "qwen3_5_moe_text": QWEN_EXPERTS
    | {"shared_expert_intermediate_size": 32, "layer_types": ["full_attention"] * 2},
    "nemotron_h": {
        "layers_block_type": ["full_attention", "moe"],
        "n_routed_experts": 4,
        "num_experts_per_tok": 2,
        "moe_intermediate_size": 48,
        "moe_shared_expert_intermediate_size": 32,
    },
}


def save_bf16(folder, kind, shard="1GB", stacked=False, **settings):
    """Each matrix has a magnitude of its own, so that no two have one tensor scale."""
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(kind, **SIZES | KINDS[kind] | settings)
    model = transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16)
    for name, parameter in model.named_parameters():
        if "norm" not in name:
            gain = 4 if "gate_up_proj" in name else 0.3  # enough to reach gpt-oss's limit
            gain = 1 if "embed" in name or "router" in name or name.endswith("bias") else gain
            scale = gain * (0.5 + torch.rand(*parameter.shape[:-2], 1, 1)) / config.hidden_size**0.5
            parameter.data.copy_((torch.randn(parameter.shape) * scale).view_as(parameter))
    model.save_pretrained(folder, max_shard_size=shard, save_original_format=not stacked)
    return folder


def edit(folder, tensors=lambda _: None, **settings):
    """`tensors` changes the checkpoint's dictionary in place."""
    stored = safetensors.load((folder / "model.safetensors").read_bytes())
    tensors(stored)
    (folder / "model.safetensors").unlink()
    safetensors.save_file(stored, folder / "model.safetensors", {"format": "pt"})
    config = json.loads((folder / "config.json").read_text(encoding="utf-8"))
    (folder / "config.json").write_text(json.dumps(config | settings), encoding="utf-8")
    return folder


def as_gpt_oss(folder):
    def convert(tensors):
        for name in [name for name in tensors if name.endswith("_proj")]:
            q = fp4lab.quantize(tensors.pop(name).mT, "mx-openai")
            tensors[f"{name}_blocks"] = q.data.view(torch.uint8).unflatten(-1, (-1, 16))
            tensors[f"{name}_scales"] = q.scales.view(torch.uint8)

    return edit(folder, convert, quantization_config={"quant_method": "mxfp4"})


def as_modelopt(folder, layers=r"(_proj|\.w\d)\.weight$"):
    def convert(tensors):
        for name in [name for name in tensors if re.search(layers, name)]:
            q = fp4lab.quantize(tensors[name], "nv-modelopt")
            tensors[name], tensors[f"{name}_scale"] = q.data.view(torch.uint8), q.scales
            tensors[f"{name}_scale_2"] = torch.tensor(q.tensor_scale)
            tensors[name.replace(".weight", ".input_scale")] = torch.tensor(0.01)

    scheme = {"quant_method": "modelopt", "quant_algo": "NVFP4"}
    return edit(folder, convert, quantization_config=scheme)


def by_the_command(folder, recipe, *options, output=None):
    output = output or folder.with_name(recipe)
    command = [COMMAND, "quantize", folder, "--recipe", recipe, *options, "-o", output]
    subprocess.run(command, check=True, capture_output=True)
    return output


def dequantized(folder, dtype, device="cpu"):
    """The stock model of the same values."""
    checkpoint = fp4lab.Checkpoint(folder)
    tensors = {}
    for file in folder.glob("*.safetensors"):
        tensors |= safetensors.load_file(file)
    tensors = {name: tensors[name] for name in checkpoint.others if "input_scale" not in name}
    for name in checkpoint.layers:
        values = torch.from_numpy(np.array(fp4lab.dequantize(checkpoint.quantized(name))))
        tensors |= {name: values.mT} if values.dim() == 3 else {f"{name}.weight": values}
    config = transformers.AutoConfig.from_pretrained(folder)
    del config.quantization_config
    kind = transformers.MODEL_FOR_CAUSAL_LM_MAPPING[type(config)]
    model, info = kind.from_pretrained(
        None, config=config, state_dict=tensors, dtype=dtype, output_loading_info=True
    )
    assert not info["missing_keys"] and not info["unexpected_keys"]
    return model.to(device)


def tokens(*shape, vocabulary=SIZES["vocab_size"], device="cpu"):
    generator = torch.Generator().manual_seed(1)
    return torch.randint(vocabulary, shape, generator=generator).to(device)


@torch.no_grad()
def logits(model, ids):
    return model(ids.to(model.device), use_cache=False).logits.float().cpu()


def error(got, expected):
    """The median token's, since a near tie in a router sends a few tokens to other experts."""
    return float(((got - expected).norm(dim=-1) / expected.norm(dim=-1)).median())
