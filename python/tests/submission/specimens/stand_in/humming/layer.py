"""The calls that peer_humming.py makes of Humming, in plain PyTorch."""

import torch


class HummingLayer(torch.nn.Module):
    locks = None

    def __init__(self, shape_n, shape_k, weight_config, torch_dtype, **padding):
        super().__init__()
        self.shape = shape_n, shape_k // 2
        self.humming_config = weight_config["quant_method"], torch_dtype

    def load_from_tensors(self, tensors):
        assert tensors["weight"].shape == self.shape
        self.tensors = tensors

    def transform(self):
        for name, tensor in self.tensors.items():
            setattr(self, name, torch.nn.Parameter(tensor.clone(), requires_grad=False))
