"""The calls that examples/peers makes of Humming, in plain PyTorch."""

import torch


class HummingLayer(torch.nn.Module):
    def __init__(self, shape_n, shape_k, num_experts, weight_config, has_bias, **rest):
        super().__init__()
        stack, is_mx = [num_experts] * bool(num_experts), weight_config["quant_method"] == "mxfp4"
        self.wanted = {
            "weight": (torch.uint8, [*stack, shape_n, shape_k // 2]),
            "weight_scale": (torch.uint8, [*stack, shape_n, shape_k // 32]),
        }
        if not is_mx:
            self.wanted["weight_scale"] = torch.float8_e4m3fn, [*stack, shape_n, shape_k // 16]
            self.wanted["weight_scale_2"] = torch.float32, stack or [1]
        if has_bias:
            self.wanted["bias"] = torch.bfloat16, [*stack, shape_n]
        self.register_buffer("locks", torch.zeros(4))
        self.humming_config = None

    def load_from_tensors(self, tensors):
        assert {name: (t.dtype, list(t.shape)) for name, t in tensors.items()} == self.wanted
        self.tensors = tensors

    def transform(self):
        for name, tensor in self.tensors.items():
            setattr(self, name, torch.nn.Parameter(tensor.clone(), requires_grad=False))
