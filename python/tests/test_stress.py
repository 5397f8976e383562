"""Seeded chains of operators on random shapes, in which each output is the next one's input.

A chain is first run a step at a time, and each step is held to the reference. However it is run
after that, it must give the same bits. Only a card can race, so the CPU gets one small chain.
"""

import functools
import os
import random
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from support import assert_product, normal
from test_ops_moe import Experts

import fp4lab
from fp4lab import ops

SEEDS = range(12 if os.environ.get("FP4LAB_LONG") else 3)
OPTIONS = {"constant_weights": True}


def quantized(device, recipe, n, k, seed):
    """It keeps the size of the activations."""
    return fp4lab.quantize(normal(n, k, seed=seed, device=device) / k**0.5, recipe)


def linear(draw, device, m, n, k):
    q = quantized(device, draw.choice(["mx-even", "nv-modelopt", "nv-vllm"]), n, k, n)
    weights, bias = ops.pack(q), draw.choice([None, normal(n, device=device)])
    invariant = draw.random() < 0.5

    def verify(y, x):
        judgement = fp4lab.judge(y, x, q, recipe="none", bias=bias)
        assert judgement, f"{q.format} {m}x{n}x{k}: {judgement.reason}"

    return lambda x: ops.linear(x, weights, bias, invariant, **OPTIONS), verify


def moe(draw, device, m, n, k):
    recipe, activation = draw.choice(["mx-even", "nv-vllm"]), draw.choice(["silu", "gpt-oss"])
    layer = Experts(device, recipe, activation, draw.randint(2, 9), 32 * draw.randint(1, 9), k)
    routing = layer.route(m, top=draw.randint(1, 4), seed=n)
    return (
        lambda x: layer(x, *routing, limit=3, **OPTIONS),
        lambda y, x: layer.assert_right(y, x, *routing, 3),
    )


def mxfp4_mm(draw, device, m, n, k):
    q = quantized(device, "mx-even", n, k, n)
    b = ops.convert_weights(q.data, q.scales, keep_plain=draw.random() < 0.5)
    return lambda x: ops.mxfp4_mm(x, b, **OPTIONS), lambda y, x: assert_product(y, x, q)


def nvfp4(draw, device, m, n, k, sides):
    qs = [quantized(device, "nv-torchao", n, k, n + side) for side in range(sides)]
    bs = [ops.convert_weights(q.data, q.scales) for q in qs]
    product = ops.nvfp4_gemm if sides == 1 else ops.nvfp4_dual

    def run(x):
        return product(*ops.quantize(x, "nv-torchao")[:2], *bs, out_dtype=x.dtype, **OPTIONS)

    return run, lambda y, x: assert_product(y, fp4lab.quantize(x, "nv-torchao"), *qs)


KINDS = [linear, linear, linear, moe, moe, mxfp4_mm]
KINDS += [functools.partial(nvfp4, sides=sides) for sides in (1, 2)]


class Chain:
    def __init__(self, device, seed):
        draw, most = random.Random(seed), 3 if device == "cpu" else 64
        m = draw.randint(*[(1, 16), (17, 64), (65, 400)][seed % 3])
        self.x = x = normal(m, 64 * draw.randint(1, most), seed=seed, device=device)
        self.steps, kinds = [], draw.sample(KINDS, len(KINDS))
        for kind, following in zip(kinds, [*kinds[1:], linear], strict=True):
            n = 64 * draw.randint(1, most) + 32 * (following is linear and draw.random() < 0.5)
            run, verify = kind(draw, device, m, n, x.shape[1])
            y = run(x)
            verify(y, x)
            assert y.isfinite().all() and y.any()
            self.steps.append(run)
            x = y
        self.expected = x

    def __call__(self, x):
        """Each input is freed while its reader is still queued, so PyTorch hands it out again."""
        for step in self.steps:
            x = step(x)
        return x

    def assert_all_right(self, results):
        wrong = [i for i, y in enumerate(results) if not torch.equal(y, self.expected)]
        assert results and not wrong, f"runs {wrong} of {len(results)} differ"


chain_of = functools.cache(Chain)


@pytest.fixture(params=SEEDS)
def chain(request):
    return chain_of("cuda", request.param)


def in_a_new_thread(work):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(work).result()


def test_a_chain_repeats_in_threads_at_once(device):
    chain, barrier = chain_of(device, 0), threading.Barrier(3)

    def run(_):
        barrier.wait(60)
        return [chain(chain.x) for _ in range(3 if device == "cpu" else 20)]

    with ThreadPoolExecutor(3) as pool:
        chain.assert_all_right([y for some in pool.map(run, range(3)) for y in some])


@pytest.mark.card
def test_a_chain_repeats_from_a_full_queue(chain):
    """Behind a sleep, the launches are all queued before one runs, and so overlap."""
    torch.cuda._sleep(50_000_000)
    chain.assert_all_right([chain(chain.x) for _ in range(30)])


@pytest.mark.card
def test_a_graph_of_chains_repeats_after_other_data(chain):
    x, graph = chain.x.clone(), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        results = [chain(x) for _ in range(3)]
    for _ in range(10):
        for values in (chain.x.flip(1), chain.x):
            x.copy_(values)
            graph.replay()
        chain.assert_all_right(results)


@pytest.mark.card
def test_chains_share_a_card_on_several_streams():
    chains = [chain_of("cuda", seed) for seed in SEEDS] * 2
    streams, results = [torch.cuda.Stream() for _ in chains], [[] for _ in chains]
    torch.cuda.synchronize()
    for turn in range(10):
        for chain, stream, own in zip(chains, streams, results, strict=True):
            with torch.cuda.stream(stream):
                torch.cuda._sleep(0 if turn else 100_000_000)
                own.append(chain(chain.x))
    torch.cuda.synchronize()
    for chain, own in zip(chains, results, strict=True):
        chain.assert_all_right(own)


@pytest.mark.card
def test_each_step_may_be_a_threads_first_cuda_call(chain):
    x = chain.x
    for step in chain.steps:
        x = in_a_new_thread(functools.partial(step, x))
    chain.assert_all_right([x])


@pytest.mark.card
@pytest.mark.parametrize("kind", [linear, mxfp4_mm])
def test_a_new_thread_may_begin_with_a_tensor_map(kind):
    run, verify = kind(random.Random(1), "cuda", 16, 2112, 7168)
    x = normal(16, 7168, device="cuda")
    run(x)  # leaves memory in PyTorch's cache, so that the thread's allocation calls no driver
    verify(in_a_new_thread(lambda: run(x)), x)
