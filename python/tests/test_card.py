"""What only a card can show. The other files also run their tests on one, through `device`."""

import ctypes
import functools
import itertools

import pytest
import torch
from support import normal
from test_ops import weights
from test_ops_moe import Experts

import fp4lab
from fp4lab import ops

pytestmark = pytest.mark.card


@pytest.mark.parametrize("keep_plain", [False, True])
@pytest.mark.parametrize(
    ("m", "n", "k"),
    [(4, 2880, 512), (16, 2112, 7168), (32, 4096, 512), (256, 3072, 1536), (4096, 4096, 4096)],
)
def test_tuned_shapes_are_exact_call_after_call(m, n, k, keep_plain):
    q, b = weights("cuda", "mx-even", n, k, keep_plain=keep_plain)
    a = normal(m, k, device="cuda")
    results = [ops.mxfp4_mm(a.clone(), b, constant_weights=True) for _ in range(8)]
    fp4lab.assert_exact(results[0], a, q)
    assert all(torch.equal(c, results[0]) for c in results)


def test_work_goes_to_the_current_stream():
    q, b = weights("cuda", "mx-even", 256, 512)
    a, late = torch.zeros(16, 512, dtype=torch.bfloat16).cuda(), normal(16, 512, device="cuda")
    ops.mxfp4_mm(a, b), ops.quantize(a)
    torch.cuda.synchronize()
    with torch.cuda.stream(side := torch.cuda.Stream()):
        torch.cuda._sleep(200_000_000)
        a.copy_(late)
        c, quantized = ops.mxfp4_mm(a, b), ops.quantize(a)[:2]
        assert not side.query(), "a call waited for the device"
    side.synchronize()
    fp4lab.assert_exact(c, late, q)
    assert fp4lab.compare(fp4lab.quantize(late), quantized)


def test_a_call_allocates_far_less_than_the_weights():
    _, b = weights("cuda", "mx-even", 8192, 8192)
    a = normal(16, 8192, device="cuda")
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    ops.mxfp4_mm(a, b)
    assert torch.cuda.max_memory_allocated() - before < b.shuffled_scales.numel()


def test_tensors_on_two_devices_are_refused():
    q, b = weights("cuda", "mx-even", 16, 64, keep_plain=True)
    b = b._replace(scales=q.scales.cpu())
    with pytest.raises(RuntimeError, match="b_scales is on another device"):
        ops.mxfp4_mm(normal(2, 64, device="cuda"), b)


def test_a_tensor_need_not_be_on_the_current_card():
    if torch.cuda.device_count() < 2:
        pytest.skip("needs two GPUs")
    q, b = weights("cuda:1", "mx-even", 48, 192)
    a = normal(3, 192, device="cuda:1")
    fp4lab.assert_exact(ops.mxfp4_mm(a, b), a, q)
    assert torch.cuda.current_device() == 0


def graph_nodes(call):
    call()
    graph, count = torch.cuda.CUDAGraph(keep_graph=True), ctypes.c_size_t()
    with torch.cuda.graph(graph):
        call()
    handle = ctypes.c_void_p(graph.raw_cuda_graph())
    assert ctypes.CDLL("libcuda.so.1").cuGraphGetNodes(handle, None, ctypes.byref(count)) == 0
    return count.value


@pytest.mark.parametrize("recipe", ["mx-even", "nv-vllm"])
@pytest.mark.parametrize(("n", "k"), [(2112, 7168), (5120, 2880), (48, 96)])
def test_linear_is_one_launch_up_to_64_tokens(recipe, n, k):
    packed = ops.pack(fp4lab.quantize(normal(n, k), recipe), device="cuda")
    x, bias = normal(64, k, device="cuda"), normal(n, device="cuda")
    for m, invariant in itertools.product((1, 16, 33, 64), (False, True)):
        call = functools.partial(ops.linear, x[:m], packed, bias, invariant, constant_weights=True)
        assert graph_nodes(call) == 1, f"{m} tokens, invariant={invariant}"


def test_linear_and_moe_use_the_current_stream_and_wait_for_nothing():
    layer = Experts("cuda", "nv-vllm", "silu", 8, 128, 512)
    packed = ops.pack(fp4lab.quantize(normal(512, 512), "mx-even"), device="cuda")
    late = normal(40, 512, device="cuda")
    x, routing = torch.zeros_like(late), layer.route(40, top=2)
    expected = layer(ops.linear(late, packed), *routing)
    torch.cuda.synchronize()
    with torch.cuda.stream(side := torch.cuda.Stream()):
        layer(ops.linear(x, packed), *routing)  # fills this stream's cache of memory
        torch.cuda._sleep(200_000_000)
        y = layer(ops.linear(x.copy_(late), packed), *routing)
        assert not side.query(), "a call waited for the device"
    side.synchronize()
    assert torch.equal(y, expected)


@pytest.mark.parametrize("tokens", [1, 5, 200])
def test_one_graph_serves_any_routing(tokens):
    layer, graph = Experts("cuda", "mx-even", "gpt-oss", 16, 96, 320), torch.cuda.CUDAGraph()
    x, (ids, shares) = normal(tokens, 320, device="cuda"), layer.route(tokens, top=4)
    layer(x, ids, shares)
    with torch.cuda.graph(graph):
        y = layer(x, ids, shares, constant_weights=True)
    other = layer.route(tokens, top=4, seed=1)[0]
    for routed in (other, other * 0 + 7, other % 3 - 1):
        ids.copy_(routed)
        graph.replay()
        layer.assert_right(y, x, ids, shares)


def test_packing_from_the_host_takes_no_more_than_the_result():
    q = fp4lab.quantize(normal(2048, 4096), "nv-vllm")
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    packed = ops.pack(q, device="cuda")
    kept = torch.cuda.memory_allocated() - before
    assert packed.data.numel() <= torch.cuda.max_memory_allocated() - before == kept
