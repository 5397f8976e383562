"""ops.moe."""

import pytest
import torch
from support import normal, scattered

import fp4lab
from fp4lab import ops


def rounded(values):
    """f64 to bf16, which PyTorch would round twice."""
    fractions, exponents = values.frexp()
    return torch.ldexp((256 * fractions).round(), exponents - 8).bfloat16()


class Experts:
    """A layer with biases and, where the recipe has them, tensor scales that all differ."""

    def __init__(self, device, recipe, activation, experts, width, hidden, gate="halves"):
        self.activation, self.gate = activation, None if activation == "relu2" else gate
        self.count, self.device = experts, device
        sides = 2 if self.gate else 1
        first = self.stack(recipe, (experts, sides * width, hidden), sides)
        second = self.stack(recipe, (experts, hidden, width), 1)
        self.plain = first, second
        self.gate_up = ops.pack(first, device=device, gate=self.gate)
        self.down = ops.pack(second, device=device)
        self.biases = {
            name: normal(*q.shape[:2], seed=3, device=device)
            for name, q in zip(("gate_up_bias", "down_bias"), self.plain, strict=True)
        }

    @staticmethod
    def stack(recipe, shape, bands):
        q = fp4lab.quantize(normal(*shape, seed=bands) / shape[-1] ** 0.5, recipe)
        if q.tensor_scale is None:
            return q
        steps = torch.linspace(0.6, 1.7, shape[0] * bands).view(-1, bands)
        return fp4lab.Quantized(q.data, q.scales, steps * q.tensor_scale, q.divides)

    def route(self, *tokens, top, seed=0):
        generator = torch.Generator().manual_seed(seed)
        ids = torch.randint(self.count, (*tokens, top), generator=generator)
        return ids.to(self.device), torch.rand(ids.shape, generator=generator).to(self.device)

    def __call__(self, x, ids, weights, **options):
        return ops.moe(
            x, ids, weights, self.gate_up, self.down, self.activation, **self.biases, **options
        )

    def product(self, index, a, expert):
        q, bias = self.plain[index], list(self.biases.values())[index][expert].cpu().double()
        sums = a.double() @ fp4lab.dequantize((q.data[expert], q.scales[expert])).double().T
        if q.tensor_scale is not None:
            scales, rows = q.tensor_scale[expert].double(), q.shape[1]
            spread = scales.repeat if self.gate == "interleaved" else scales.repeat_interleave
            sums = sums * spread(rows // len(scales)) ** (-1 if q.divides else 1)
        return sums + bias

    def hidden(self, first, limit):
        if not self.gate:
            return first.relu() ** 2
        g, u = first.chunk(2, -1) if self.gate == "halves" else (first[:, ::2], first[:, 1::2])
        g, u = g.clamp(max=limit), u.clamp(-limit, limit)
        if self.activation == "silu":
            return g * g.sigmoid() * u
        return g * (g * torch.tensor(1.702).item()).sigmoid() * (u + 1)

    def assert_right(self, y, x, ids, weights, limit=None):
        """Against f64. A card's f32 sums may round a few h the other way."""
        limit = limit or (7 if self.activation == "gpt-oss" else torch.inf)
        x, ids, weights = x.cpu(), ids.cpu(), weights.cpu().double()
        exact = torch.zeros(x.shape, dtype=torch.float64)
        for expert in range(self.count):
            tokens, slots = (ids == expert).nonzero(as_tuple=True)
            h = rounded(self.hidden(self.product(0, x[tokens], expert), limit))
            exact.index_add_(0, tokens, weights[tokens, slots, None] * self.product(1, h, expert))
        if y.is_cpu:
            assert torch.equal(y, rounded(exact))
        else:
            assert (y.cpu() == rounded(exact)).double().mean() > 0.7
            assert ((y.cpu() - exact).abs() <= exact.abs().amax(-1, keepdim=True) / 64).all()


@pytest.mark.parametrize("recipe", ["mx-even", "nv-modelopt", "nv-vllm"])
@pytest.mark.parametrize(
    ("activation", "gate", "limit"),
    [
        ("silu", "halves", None),
        ("silu", "interleaved", 0.5),
        ("gpt-oss", "interleaved", None),
        ("gpt-oss", "halves", torch.inf),
        ("relu2", None, None),
    ],
)
def test_a_layer_is_right(device, recipe, activation, gate, limit):
    layer = Experts(device, recipe, activation, 5, 96, 160, gate)
    for tokens in (1, 23):
        x, routing = 4 * normal(tokens, 160, device=device), layer.route(tokens, top=3)
        layer.assert_right(layer(x, *routing, limit=limit), x, *routing, limit)


def test_routing_may_have_either_type_any_strides_and_ids_of_no_expert(device):
    layer = Experts(device, "nv-vllm", "silu", 4, 48, 80)
    x, (ids, weights) = normal(2, 5, 80, device=device), layer.route(2, 5, top=2)
    weights = weights.bfloat16()
    ids[0, :3, 1] = torch.tensor([-1, 4, -7])
    ids[1, 0], weights[1, 0] = -1, torch.nan
    y = layer(x, ids.int(), weights.float())
    layer.assert_right(*(t.flatten(0, 1) for t in (y, x, ids, weights)))
    ids[0, 0, 1] = 1 << 32
    assert torch.equal(layer(x, ids, weights), y)
    assert torch.equal(layer(scattered(x), scattered(ids), scattered(weights)), y)
    assert torch.equal(layer(x[1, 3], ids[1, 3], weights[1, 3], constant_weights=True), y[1, 3])
    assert not layer(x[1, 0], ids[1, 0], weights[1, 0]).any()
    assert layer(x[:, :0], ids[:, :0], weights[:, :0]).shape == (2, 0, 80)


def test_one_expert_may_have_more_tokens_than_a_tile(device):
    layer, x = Experts(device, "mx-even", "gpt-oss", 2, 32, 32), normal(300, 32, device=device)
    ids, weights = layer.route(300, top=1)
    y = layer(x, ids.fill_(1), weights)
    layer.assert_right(y, x, ids, weights)
    assert torch.equal(layer(x[-3:], ids[-3:], weights[-3:]), y[-3:])


def refusals(device):
    layer, other = (Experts(device, r, "silu", 2, 32, 64) for r in ("nv-vllm", "nv-modelopt"))
    x, (ids, weights) = normal(3, 64, device=device), layer.route(3, top=2)
    first, second = layer.gate_up, layer.down
    mx = Experts(device, "mx-even", "relu2", 2, 32, 64)

    def call(*stacks, **options):
        return lambda: ops.moe(x, ids, weights, *stacks, **options)

    return {
        "x must be bfloat16": lambda: layer(x.float(), ids, weights),
        r"x is \[3, 32\], but must be \[3, 64\]": lambda: layer(x[:, :32], ids, weights),
        "ids must be int32 or int64": lambda: layer(x, ids.short(), weights),
        "must be float32 or bfloat16": lambda: layer(x, ids, weights.half()),
        r"ids is \[2, 2\], but must be \[3, 2\]": lambda: layer(x, ids[:2], weights),
        r"routing_weights is \[3, 1\]": lambda: layer(x, ids, weights[:, :1]),
        "has 0 experts": lambda: layer(x, ids[:, :0], weights[:, :0]),
        "has 34 experts": lambda: layer(x, ids.repeat(1, 17), weights.repeat(1, 17)),
        "must be positive": call(first, second, limit=0),
        "relu2 has none": call(mx.gate_up, mx.down, "relu2", limit=7),
        "not one of silu, gpt-oss, relu2": call(first, second, "gelu"),
        "results of `pack`": call(*layer.plain),
        "pack gate_up with `gate`": call(second, first),
        r"must be \[E, I, H\] and": call(mx.down, mx.down, "relu2"),
        "but down is mxfp4": call(first, mx.down),
        "all multiply, or all divide": call(first, other.down),
        r"down_bias is \[3, 64\], but must be \[2, 64\]": call(first, second, down_bias=x),
        "but 64 in down": call(first, second._replace(data=first.data)),
    }


def test_bad_input_is_named(device):
    for words, call in refusals(device).items():
        with pytest.raises((RuntimeError, TypeError, ValueError), match=words):
            call()
