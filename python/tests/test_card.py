"""What only a card can show. The other files also run their tests on one, through `device`."""

import subprocess
import sys

import pytest
import torch
from support import ROOT, normal
from test_ops import weights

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


TWO_LAUNCHES = pytest.mark.xfail(reason="two launches take 14 to 19 us, by the host")


@pytest.mark.parametrize("tokens", ["1", pytest.param("256", marks=TWO_LAUNCHES)])
def test_a_call_takes_under_15_microseconds_of_host_time(tokens):
    script = [
        sys.executable,
        ROOT / "benchmarks" / "host_time.py",
        "--limit",
        "15",
        "--tokens",
        tokens,
    ]
    result = subprocess.run(script, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
