import json
import re

import torch

import fp4lab


def humming_forward(config, inputs, compute_config, tuning_config, locks, **given):
    assert not locks.any()
    codes = fp4lab.Quantized(given["weight"], given["weight_scale"], given.get("weight_scale_2"))
    weights = fp4lab.dequantize(codes)
    bias = given.get("bias", torch.zeros(weights.shape[:-1]))
    kind = json.loads(compute_config)["gemm_type"]
    if kind == "dense":
        return (inputs.float() @ weights.T + bias).bfloat16()
    if kind == "grouped_contiguous":
        outputs = torch.full((len(inputs), weights.shape[1]), torch.nan)
        for expert, (start, end) in enumerate(given["expert_layout"].unfold(0, 2, 1)):
            outputs[start:end] = inputs[start:end].float() @ weights[expert].T + bias[expert]
        return outputs.bfloat16()
    block, top = json.loads(tuning_config)["block_shape"][0], given["top_k"]
    outputs = torch.full((len(inputs) * top, weights.shape[1]), torch.nan)
    blocks = given["sorted_ids"][: given["num_tokens_padded"].item()].view(-1, block)
    for pairs, expert in zip(blocks, given["expert_ids"], strict=False):
        pairs = pairs[pairs < len(outputs)]
        outputs[pairs] = inputs[pairs // top].float() @ weights[expert].T + bias[expert]
    return outputs.bfloat16()


def may_process_input(config, inputs, activation_type, activation_impl):
    inputs = inputs.float()
    a, b = {
        "unary": (inputs, None),
        "binary_split": inputs.chunk(2, 1),
        "binary_interleaved": (inputs[:, ::2], inputs[:, 1::2]),
    }[activation_type]
    names = {"fminf": torch.clamp_max, "fmaxf": torch.clamp_min, "a": a, "b": b}
    names |= {"__fdividef": torch.div, "__expf": torch.exp}
    return eval(re.sub(r"(?<=[\d.])f\b", "", activation_impl), names).bfloat16(), None, None
