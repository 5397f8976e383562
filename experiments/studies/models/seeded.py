"""gpt-oss with seeded weights, made on the device. They are the same for every contender."""

import copy
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from transformers import AutoModelForCausalLM, GptOssConfig

from fp4lab import Quantized

# What differs from transformers' defaults, which are gpt-oss-120b's.
SIZES = {
    "20b": {"num_hidden_layers": 24, "num_local_experts": 32},
    "tiny": {
        "num_hidden_layers": 2,
        "num_local_experts": 8,
        "vocab_size": 256,
        "hidden_size": 128,
        "intermediate_size": 128,
        "num_attention_heads": 8,
        "num_key_value_heads": 2,
        "head_dim": 16,
    },
}


class Stacks(NamedTuple):
    """The experts of one layer, as the checkpoint has them."""

    gate_up: Any  # interleaved
    down: Any
    gate_up_bias: torch.Tensor
    down_bias: torch.Tensor


def stacks(size: str, device: torch.device) -> Stacks:
    config, generator = GptOssConfig(**SIZES[size]), torch.Generator(device).manual_seed(0)
    experts, hidden, inner = config.num_local_experts, config.hidden_size, config.intermediate_size

    def random_bytes(low: int, high: int, *shape: int) -> torch.Tensor:
        made = torch.empty(experts, *shape, dtype=torch.uint8, device=device)
        return made.random_(low, high, generator=generator)

    def weights(n: int, k: int) -> Any:
        # Scales of 2^-8 and 2^-7 give a sum of 2880 products a deviation near 1.
        return Quantized(random_bytes(0, 256, n, k // 2), random_bytes(119, 121, n, k // 32))

    def bias(n: int) -> torch.Tensor:
        return (0.02 * torch.randn(experts, n, generator=generator, device=device)).bfloat16()

    return Stacks(weights(2 * inner, hidden), weights(hidden, inner), bias(2 * inner), bias(hidden))


def model(size: str, device: torch.device, make_experts: Callable[[Any, Stacks], Any]) -> Any:
    """`make_experts` gets transformers' module. Each layer has its own copy of the result."""
    config = GptOssConfig(**SIZES[size] | {"intermediate_size": 32})  # of the experts to be dropped
    torch.manual_seed(0)
    with device:
        made = AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16)
    made.eval().requires_grad_(False)
    # Random layers pull all tokens one way, and so to the same experts, unless the embedding
    # outweighs them.
    made.model.embed_tokens.weight.mul_(256)
    layers = made.model.layers
    experts = make_experts(layers[0].mlp.experts, stacks(size, device))
    for layer in layers:
        layer.mlp.experts = copy.deepcopy(experts, {id(made.config): made.config})
    return made
