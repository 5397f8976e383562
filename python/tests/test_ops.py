import ctypes
import gc
import os
import signal
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from support import as_bytes, assert_product, normal, scattered

import fp4lab
from fp4lab import ops

SHAPES = [(1, 16, 64), (3, 48, 192), (33, 272, 576), (130, 144, 320)]
CPU_ONLY = ("mx-aiter", "mx-openai", "mx-ggml", "nv-llmcompressor")
GPU_RECIPES = [r for r in fp4lab.RECIPES if r not in CPU_ONLY]


def weights(device, recipe, *shape, seed=1, **options):
    q = fp4lab.quantize(normal(*shape, seed=seed, device=device), recipe)
    return q, ops.convert_weights(q.data, q.scales, **options)


def batch(q, i):
    return q.data[i], q.scales[i]


@pytest.mark.parametrize("keep_plain", [False, True])
@pytest.mark.parametrize(("m", "n", "k"), SHAPES)
def test_mxfp4_mm_is_exact(device, m, n, k, keep_plain):
    a = normal(m, k, device=device)
    q, b = weights(device, "mx-even", n, k, keep_plain=keep_plain)
    assert (b.data is q.data) == (keep_plain or b.shuffled_data is None)
    for constant in (False, True):
        c = ops.mxfp4_mm(a, b, constant_weights=constant)
        assert (c.dtype, c.device, c.shape) == (torch.bfloat16, a.device, (m, n))
        fp4lab.assert_exact(c, a, q)


@pytest.mark.parametrize("out_dtype", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize(("m", "n", "k"), SHAPES)
def test_nvfp4_products_apply_their_factors(device, m, n, k, out_dtype):
    a = ops.quantize(normal(m, k, device=device), "nv-torchao")[:2]
    (q1, b1), (q2, b2) = (weights(device, "nv-torchao", n, k, seed=seed) for seed in (1, 2))
    factors = torch.tensor([0.3, 0.7], device=device)
    first, second = (q1.data, q1.scales, factors[0]), (q2.data, q2.scales, factors[1])
    c = ops.nvfp4_gemm(*a, b2, factors[1], out_dtype=out_dtype)
    assert c.dtype == out_dtype
    assert_product(c, a, second)
    assert_product(ops.nvfp4_dual(*a, b1, b2, factors, out_dtype=out_dtype), a, first, second)


def test_a_stack_of_weights_multiplies_batch_by_batch(device):
    a = fp4lab.quantize(normal(3, 17, 192, device=device), "nv-torchao")
    (q1, b1), (q2, b2) = (weights(device, "nv-torchao", 3, 48, 192, seed=seed) for seed in (1, 2))
    single, dual = ops.nvfp4_gemm(a.data, a.scales, b1), ops.nvfp4_dual(a.data, a.scales, b1, b2)
    for i in range(3):
        assert_product(single[i], batch(a, i), batch(q1, i))
        assert_product(dual[i], batch(a, i), batch(q1, i), batch(q2, i))


def test_activations_may_have_any_strides_and_leading_dimensions(device):
    x = normal(2, 5, 64, device=device)
    _, mx = weights(device, "mx-even", 16, 64)
    _, nv = weights(device, "nv-torchao", 16, 64)
    expected = ops.mxfp4_mm(x.view(10, 64), mx).view(2, 5, 16)
    assert torch.equal(ops.mxfp4_mm(scattered(x), mx), expected)
    assert torch.equal(ops.mxfp4_mm(x[0, 1], mx), expected[0, 1])
    assert torch.equal(ops.mxfp4_mm(x[:, :1].expand(2, 3, 64), mx), expected[:, [0, 0, 0]])
    assert ops.mxfp4_mm(x[:, :0], mx).shape == (2, 0, 16)

    data, scales, _ = ops.quantize(scattered(x), "nv-torchao")
    c = ops.nvfp4_gemm(scattered(data), scattered(scales), nv)
    assert torch.equal(c, ops.nvfp4_gemm(data.view(10, -1), scales.view(10, -1), nv).view(2, 5, 16))
    assert ops.nvfp4_gemm(*ops.quantize(x[:0], "nv-torchao")[:2], nv).shape == (0, 5, 16)


@pytest.mark.parametrize("layout", ["plain", "aiter-scales", "blocked"])
@pytest.mark.parametrize("recipe", GPU_RECIPES)
def test_the_quantizer_has_the_references_bits(device, recipe, layout):
    x = normal(37, 160, device=device)
    derives = fp4lab.quantize(x, recipe).tensor_scale is not None
    for calibrated in [None, torch.tensor(0.125, device=device)][: 1 + derives]:
        q = fp4lab.quantize(x, recipe, tensor_scale=calibrated)
        data, scales, tensor_scale = ops.quantize(x, recipe, layout, calibrated)
        expected = q.scales if layout == "plain" else fp4lab.to_layout(q.scales, layout)
        assert (data.dtype, scales.dtype) == (q.data.dtype, q.scales.dtype)
        assert np.array_equal(as_bytes(data), as_bytes(q.data))
        assert np.array_equal(as_bytes(scales), as_bytes(expected))
        assert (None if tensor_scale is None else tensor_scale.item()) == q.tensor_scale


@pytest.mark.parametrize("recipe", GPU_RECIPES)
def test_the_quantizers_result_keeps_its_tensor_scales_direction(device, recipe):
    x = normal(16, 64, device=device)
    a, expected = ops.quantize(x, recipe), fp4lab.quantize(x, recipe)
    assert len(a) == 3 and a.divides == expected.divides
    for same in (a, a._replace(data=a.data.view(torch.uint8))):
        assert torch.equal(fp4lab.dequantize(same), fp4lab.dequantize(expected))
    assert fp4lab.compare(expected, a) and fp4lab.compare(expected, ops.unpack(ops.pack(a)))
    assert torch.equal(fp4lab.gemm(a, a), fp4lab.gemm(expected, expected))
    for other in ("nv-modelopt", "nv-vllm") if expected.format == "nvfp4" else ():
        q, b = weights(device, other, 32, 64)
        c = ops.nvfp4_gemm(a.data, a.scales, b, ops.factor(a, q))
        torch.testing.assert_close(c, fp4lab.gemm(expected, q))


def test_lack_of_memory_has_pytorchs_own_exception(device):
    x, (q, b) = normal(1, 64, device=device).expand(1 << 42, 64), weights(device, "mx-even", 16, 64)
    packed = ops.pack(q)
    for call in (lambda: ops.linear(x, packed), lambda: ops.quantize(x)):
        with pytest.raises(torch.OutOfMemoryError, match=r"^fp4lab::\w+: out of memory: [^\n]*$"):
            call()
    fp4lab.assert_exact(ops.mxfp4_mm(x[:2], b), x[:2], q)


@pytest.mark.parametrize("recipe", ["mx-even", "nv-torchao"])
def test_conversion_gives_the_layouts_from_any_strides(device, recipe):
    q = fp4lab.quantize(normal(2, 48, 192, device=device), recipe)
    given = scattered(q.data).view(torch.uint8), scattered(q.scales)
    data, scales = torch.ops.fp4lab.convert_weights(*given)
    layout = "aiter-scales" if recipe == "mx-even" else "blocked"
    for i in range(2):
        assert np.array_equal(as_bytes(scales)[i], fp4lab.to_layout(as_bytes(q.scales)[i], layout))
        if recipe == "mx-even":
            expected = fp4lab.to_layout(as_bytes(q.data)[i], "aiter-weight")
            assert np.array_equal(as_bytes(data)[i], expected)
    b = ops.convert_weights(*given, keep_plain=True)
    assert b.data.is_contiguous() and b.scales.is_contiguous()
    assert fp4lab.compare(q, (b.data, b.scales))


def test_nvfp4_weights_stay_where_the_checkpoint_has_them(device):
    q, b = weights(device, "nv-torchao", 16, 64)
    assert b.data is q.data and b.scales is q.scales


def refusals(device):
    a = normal(2, 64, device=device)
    q, mx = weights(device, "mx-even", 32, 64)
    _, nv = weights(device, "nv-torchao", 32, 64)
    _, stack = weights(device, "nv-torchao", 3, 32, 64)
    _, narrow = weights(device, "nv-torchao", 16, 64)
    data, scales, _ = ops.quantize(a, "nv-torchao")
    one, raw = torch.ones(1, device=device), torch.ops.fp4lab.mxfp4_mm
    return {
        "a must be bfloat16": lambda: ops.mxfp4_mm(a.half(), mx),
        r"a is \[2, 32\], but must be \[2, 64\]": lambda: ops.mxfp4_mm(a[:, :32], mx),
        r"a is \[\], but must be \[64\]": lambda: ops.mxfp4_mm(a[0, 0], mx),
        "over 8 dimensions": lambda: ops.mxfp4_mm(a.view(*[1] * 7, 2, 64), mx),
        "2048 bytes of the aiter-scales": lambda: raw(a, q.data, None, q.data, q.scales),
        "b is missing": lambda: raw(a, None, q.scales, *mx[2:]),
        "never copied": lambda: raw(a, scattered(q.data), q.scales, scattered(q.data), q.scales),
        "N is 8, but must be a multiple of 16": lambda: raw(a, *batch(q, slice(8)) * 2),
        "weights are NVFP4": lambda: ops.mxfp4_mm(a, nv),
        "weights are MXFP4": lambda: ops.nvfp4_gemm(data, scales, mx),
        "a_scales must be float8_e4m3fn": lambda: ops.nvfp4_gemm(data, q.scales, nv),
        r"a_scales is \[1, 4\]": lambda: ops.nvfp4_gemm(data, scales[:1], nv),
        r"must be \[L, M, K/2\]": lambda: ops.nvfp4_gemm(data, scales, stack),
        r"must be \[3, 2, 32\]": lambda: ops.nvfp4_gemm(data[None], scales[None], stack),
        "float16 or bfloat16": lambda: ops.nvfp4_gemm(data, scales, nv, out_dtype=torch.float32),
        r"b2 is \[16, 32\]": lambda: ops.nvfp4_dual(data, scales, nv, narrow),
        "must be two values": lambda: ops.nvfp4_dual(data, scales, nv, nv, one),
        "unknown recipe 'mx-odd'": lambda: ops.quantize(a, "mx-odd"),
        "not plain, aiter-scales or blocked": lambda: ops.quantize(a, layout="gpumode-6d"),
        "K is 48": lambda: ops.quantize(a[:, :48]),
        "has one level": lambda: ops.quantize(a, tensor_scale=one),
        "an empty tensor": lambda: ops.quantize(a[:0], "nv-vllm"),
    }


def test_bad_input_is_named(device):
    for words, call in refusals(device).items():
        with pytest.raises((RuntimeError, ValueError), match=words):
            call()


def test_a_call_keeps_no_argument_whether_it_succeeds_or_not():
    b = weights("cpu", "mx-even", 16, 64)[1]
    a = normal(2, 64)
    c = ops.mxfp4_mm(scattered(a), b)
    with pytest.raises(RuntimeError, match="must be"):
        ops.mxfp4_mm(a[:, :32], b)
    watched = [weakref.ref(tensor.untyped_storage()) for tensor in (a, c, b.data, b.scales)]
    assert all(ref() is not None for ref in watched)
    del a, b, c
    gc.collect()
    assert all(ref() is None for ref in watched)


def test_calls_leave_the_heap_as_it_was():
    class Heap(ctypes.Structure):
        _fields_ = (("before", ctypes.c_size_t * 7), ("used", ctypes.c_size_t * 3))

    measure = ctypes.CFUNCTYPE(Heap)(("mallinfo2", ctypes.CDLL(None)))
    x, one = scattered(normal(2, 64)), torch.ones(())
    _, b = weights("cpu", "nv-torchao", 16, 64)
    used = []
    for _ in range(2):
        for _ in range(5000):
            ops.nvfp4_gemm(*ops.quantize(x, "nv-vllm", "plain", one)[:2], b, one)
        used.append(measure().used[0])
    assert used[1] - used[0] < 5000 * 8


def test_flush_to_zero_changes_no_result_on_the_cpu():
    a, (q, b) = (normal(8, 128).float() * 1e-38).bfloat16(), weights("cpu", "mx-even", 528, 128)
    torch.set_flush_denormal(True)
    try:
        c, y = ops.mxfp4_mm(a, b), ops.linear(a, ops.pack(q))
    finally:
        torch.set_flush_denormal(False)
    assert c.any()
    fp4lab.assert_exact(c, a, q)
    fp4lab.assert_exact(y, a, q, recipe="none")


def test_threads_may_call_at_once(device):
    q, b = weights(device, "mx-even", 48, 192)
    inputs = [normal(1 + i % 9, 192, seed=i, device=device) for i in range(64)]
    with ThreadPoolExecutor(4) as pool:
        for a, c in zip(inputs, pool.map(lambda a: ops.mxfp4_mm(a, b), inputs), strict=True):
            fp4lab.assert_exact(c, a, q)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_may_call():
    a, (_, b) = normal(130, 64), weights("cpu", "mx-even", 528, 64)
    expected = as_bytes(ops.mxfp4_mm(a, b))
    if (child := os.fork()) == 0:
        status = 1
        try:
            signal.alarm(20)
            status = any((as_bytes(ops.mxfp4_mm(a, b)) != expected).any() for _ in range(20))
        finally:
            os._exit(int(status))
    assert os.waitpid(child, 0)[1] == 0
