import copy
from types import SimpleNamespace

import pytest
import torch
from support import normal

import fp4lab
from fp4lab import models, ops
from fp4lab.models._activations import identify


def quantized(*shape, seed=0):
    return fp4lab.quantize(normal(*shape, seed=seed) / 8, "nv-modelopt")


def test_linear_is_the_operator_whatever_the_model_is_cast_to(device):
    q, bias, x = quantized(32, 64), normal(32, seed=1), normal(2, 3, 64, seed=2, device=device)
    expected = ops.linear(x, ops.pack(q, device=device), bias.to(device))
    model = torch.nn.Sequential(models.Linear(q, bias.float())).to(device)
    assert (model[0].in_features, model[0].out_features) == (64, 32)
    for dtype in (torch.bfloat16, torch.float32):
        y = model.to(dtype)(x.to(dtype))
        assert y.dtype == dtype and torch.equal(y, expected.to(dtype))


def test_experts_are_the_operator_and_keep_their_state(device):
    def experts(seed):
        gate_up = ops.pack(quantized(3, 64, 32, seed=seed), gate="halves")
        down, bias = ops.pack(quantized(3, 32, 32, seed=seed + 1)), normal(3, 32, seed=seed)
        return models.Experts(gate_up, down, limit=0.5, down_bias=bias).to(device), bias

    (layer, bias), (other, _) = experts(0), experts(2)
    x, ids = normal(2, 32, device=device), torch.tensor([[0, 2], [1, -1]], device=device)
    call = x, ids, torch.full((2, 2), 0.5, device=device)
    stacks = layer.gate_up.packed, layer.down.packed
    expected = ops.moe(*call, *stacks, "silu", limit=0.5, down_bias=bias.to(device))
    assert torch.equal(copy.deepcopy(layer).half()(*call), expected)
    assert not torch.equal(other(*call), expected)
    other.load_state_dict(layer.state_dict())
    assert torch.equal(other(*call), expected)


def test_bad_weights_are_refused_as_the_module_is_made():
    with pytest.raises(ValueError, match=r"the bias is \[64\], but the weights are \[32, 64\]"):
        models.Linear(quantized(32, 64), normal(64))
    with pytest.raises(ValueError, match="Experts takes"):
        models.Linear(quantized(2, 32, 64))
    with pytest.raises(TypeError, match=r"ops\.pack"):
        models.Experts(quantized(2, 32, 64), quantized(2, 64, 16))


@pytest.mark.parametrize(
    ("gate", "expected"),
    [
        (lambda g, u: torch.nn.functional.silu(g) * u, ("silu", "halves", None)),
        (
            lambda g, u: torch.nn.functional.silu(g.clamp(max=10)) * u.clamp(-10, 10),
            ("silu", "halves", 10),
        ),
        (lambda g, u: torch.nn.functional.silu(g).clamp(max=10) * u.clamp(-10, 10), None),
        (lambda g, u: torch.nn.functional.silu(u) * g, None),
        (lambda g, u: torch.nn.functional.gelu(g) * u, None),
    ],
)
def test_an_activation_is_told_by_its_values(gate, expected):
    experts = SimpleNamespace(has_gate=True, limit=10, _apply_gate=lambda x: gate(*x.chunk(2, -1)))
    assert identify(experts, 64) == expected
