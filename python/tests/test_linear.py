"""ops.pack, ops.unpack and ops.linear."""

import pickle

import numpy as np
import pytest
import torch
from support import as_bytes, assert_close_to_exact, normal, scattered

import fp4lab
from fp4lab import _packed, ops

RECIPES = ["mx-even", "nv-torchao", "nv-modelopt", "nv-vllm"]
SHAPES = [(1, 16, 32), (3, 48, 96), (33, 272, 608), (130, 144, 288)]


def quantized(device, recipe, *shape, seed=1):
    return fp4lab.quantize(normal(*shape, seed=seed, device=device), recipe)


def assert_linear(y, x, parts, bias=None):
    """Against f64, which is exact on such data but for the tensor scale's one rounding."""
    sums, masses = [], []
    for q in parts:
        w = fp4lab.dequantize((q.data, q.scales)).cpu().double()
        scale = 1 if q.tensor_scale is None else float(np.float32(q.tensor_scale))
        w = w / scale if q.divides else w * scale
        sums.append(x.cpu().double() @ w.T)
        masses.append(x.cpu().double().abs() @ w.T.abs())
    exact = torch.cat(sums, -1) + (0 if bias is None else bias.cpu().double())
    assert (y.dtype, y.device) == (torch.bfloat16, x.device)
    assert_close_to_exact(y, exact, torch.cat(masses, -1))


def assert_same(got, q):
    assert np.array_equal(as_bytes(got.data), as_bytes(q.data))
    assert np.array_equal(as_bytes(got.scales), as_bytes(q.scales))
    assert np.array_equal(got.tensor_scales(), q.tensor_scales()) and got.divides == q.divides


@pytest.mark.parametrize("recipe", RECIPES)
@pytest.mark.parametrize(("m", "n", "k"), SHAPES)
def test_linear_applies_the_tensor_scale_and_the_bias(device, recipe, m, n, k):
    k += 16 * recipe.startswith("nv")
    x, bias = normal(m, k, device=device), normal(n, seed=2, device=device)
    q = quantized(device, recipe, n, k)
    weights = ops.pack(q)
    assert_linear(ops.linear(x, weights), x, [q])
    assert_linear(ops.linear(x, weights, bias, constant_weights=True), x, [q], bias)


@pytest.mark.parametrize("recipe", ["nv-modelopt", "nv-vllm"])
def test_joined_matrices_keep_their_own_tensor_scales(device, recipe):
    parts = [quantized(device, recipe, n, 48, seed=n) for n in (96, 32, 64)]
    weights, x = ops.pack(parts), normal(5, 48, device=device)
    assert_linear(ops.linear(x, weights), x, parts)
    whole = ops.unpack(weights)
    first, second, third = (q.tensor_scale for q in parts)
    assert whole.tensor_scale.tolist() == [first] * 3 + [second] + [third] * 2
    assert torch.equal(ops.linear(x, ops.pack(whole)), ops.linear(x, weights))


def test_invariant_tokens_do_not_depend_on_the_others(device):
    weights, x = ops.pack(quantized(device, "mx-even", 256, 2048)), normal(150, 2048, device=device)
    x[:, :1024] *= 1024
    whole = ops.linear(x, weights, invariant=True)
    for rows in (slice(7, 8), slice(3, 20), slice(80, 150)):
        assert torch.equal(ops.linear(x[rows], weights, None, True), whole[rows])


def test_activations_may_have_any_strides_and_leading_dimensions(device):
    x, bias = normal(2, 5, 64, device=device), normal(16, device=device)
    weights = ops.pack(quantized(device, "nv-vllm", 16, 64))
    expected = ops.linear(x.view(10, 64), weights, bias, True).view(2, 5, 16)
    assert torch.equal(ops.linear(scattered(x), weights, scattered(bias), True), expected)
    assert torch.equal(ops.linear(x[1, 1], weights, bias, True), expected[1, 1])
    assert torch.equal(ops.linear(x.transpose(0, 1), weights, bias, True), expected.transpose(0, 1))
    for offset in (1, 8):
        moved_x, moved_bias = (
            t.new_empty(offset + t.numel())[offset:].view_as(t).copy_(t) for t in (x, bias)
        )
        assert torch.equal(ops.linear(moved_x, weights, moved_bias, True), expected)
    assert ops.linear(x[:, :0], weights, bias).shape == (2, 0, 16)


def every_byte(device, format, *shape):
    """Random codes under every scale that the format has."""
    block, generator = _packed.BLOCKS[format], np.random.default_rng(1)
    bytes_ = np.arange(256) if format == "mxfp4" else np.r_[:129, 255]
    data = generator.integers(256, size=(*shape[:-1], shape[-1] // 2))
    scales = generator.choice(bytes_, (*shape[:-1], shape[-1] // block))
    return [torch.from_numpy(each.astype(np.uint8)).to(device) for each in (data, scales)]


@pytest.mark.parametrize("slice_bytes", [1, 10_000, 1 << 20])
@pytest.mark.parametrize("format", ["mxfp4", "nvfp4"])
def test_weights_unpack_to_the_bit_however_they_are_sliced(
    device, format, slice_bytes, monkeypatch
):
    pairs = torch.arange(1.0, 11).view(5, 2)
    cases = [((240, 96), 0.5, None), ((240, 96), pairs[:, 0], None), ((5, 96, 96), None, None)]
    cases += [((5, 96, 96), pairs[:, 0], None)]
    cases += [((5, 96, 96), pairs, gate) for gate in ("halves", "interleaved")]
    for shape, tensor_scale, gate in cases:
        data, scales = every_byte(device, format, *shape)
        q = fp4lab.Quantized(scattered(data), scales, tensor_scale, tensor_scale is pairs)
        whole = ops.pack(q, gate=gate)
        assert whole.data.numel() <= 1.02 * (data.numel() + scales.numel())
        with monkeypatch.context() as patch:
            patch.setattr(_packed, "SLICE_BYTES", slice_bytes)
            assert torch.equal(ops.pack(q, gate=gate).data, whole.data)
            assert_same(ops.unpack(whole), q)


def test_packed_weights_move_and_are_saved(device):
    q = fp4lab.quantize(normal(32, 64).float().numpy(), "nv-vllm")
    on_host, x = ops.pack(q), normal(3, 64, device=device)
    expected = ops.linear(x, ops.pack(q, device=device))
    moved = pickle.loads(pickle.dumps(on_host)).to(device)
    assert moved.device == moved.factors.device == x.device
    assert torch.equal(ops.linear(x, moved), expected)
    assert fp4lab.compare(q, ops.unpack(moved.to("cpu")))


def refusals(device):
    x, bias = normal(2, 64, device=device), normal(32, device=device)
    mx, nv, divided = (quantized(device, r, 32, 64) for r in ("mx-even", *RECIPES[2:]))
    stack, weights = quantized(device, "mx-even", 2, 32, 64), ops.pack(nv)
    negative = torch.full_like(nv.scales.view(torch.uint8), 0xB8)
    return {
        "x must be bfloat16": lambda: ops.linear(x.half(), weights),
        r"x is \[2, 32\], but must be \[2, 64\]": lambda: ops.linear(x[:, :32], weights),
        r"x is \[0, 32\]": lambda: ops.linear(x[:0, :32], weights),
        "bias must be bfloat16": lambda: ops.linear(x, weights, bias.float()),
        r"bias is \[16\], but must be \[32\]": lambda: ops.linear(x, weights, bias[:16]),
        "a Quantized, not the result of `pack`": lambda: ops.linear(x, mx),
        "which `moe` takes": lambda: ops.linear(x, ops.pack(stack)),
        "not 32 packed rows": lambda: ops.linear(x, weights._replace(data=weights.data[1:])),
        "never copied": lambda: ops.linear(x, weights._replace(data=scattered(weights.data))),
        "factors must be float32": lambda: ops.linear(x, weights._replace(factors=bias[:2])),
        "1152 contiguous uint8": lambda: ops.unpack(weights._replace(data=weights.data[1:])),
        "cannot become torch.bfloat16": lambda: weights.to(torch.bfloat16),
        "a Tensor, not a Quantized": lambda: ops.pack(x),
        "N a multiple of 16": lambda: ops.pack((mx.data[:8], mx.scales[:8])),
        "one format and one K": lambda: ops.pack([mx, nv]),
        "all multiply, or all divide": lambda: ops.pack([nv, divided]),
        "multiples of 16 rows": lambda: ops.pack((nv.data, nv.scales, torch.ones(4))),
        "two if `gate` is given": lambda: ops.pack((stack.data, stack.scales, torch.ones(2, 2))),
        "must be finite": lambda: ops.pack((nv.data, nv.scales, float("inf"))),
        "negative scale": lambda: ops.pack((nv.data, negative)),
        "only of a stack": lambda: ops.pack(mx, gate="halves"),
        "not on meta": lambda: ops.pack(mx, device="meta"),
    }


def test_bad_input_is_named(device):
    for words, call in refusals(device).items():
        with pytest.raises((RuntimeError, TypeError, ValueError), match=words):
            call()
