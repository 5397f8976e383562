"""The host's time for one call of each PyTorch operator: on the GPU if there is one, else the CPU.

On a GPU the clock stops before the kernels do. On the CPU the kernels are part of the time, so the
shape is the least there is. It prints CSV, as in results/profiles.
"""

import argparse
import csv
import statistics
import sys
import time
from collections.abc import Callable

import torch

import fp4lab
from fp4lab import ops
from fp4lab.gpumode import nvfp4_dual_gemm

CALLS, SAMPLES = 100, 101  # few enough calls that the driver's queue never fills


def microseconds(call: Callable[[], object], device: str) -> float:
    samples = []
    for _ in range(SAMPLES):
        if device == "cuda":
            torch.cuda.synchronize()
        start = time.perf_counter()
        for _ in range(CALLS):
            call()
        samples.append((time.perf_counter() - start) / CALLS * 1e6)
    return statistics.median(samples)


def calls(m: int, n: int, k: int, device: str) -> dict[str, Callable[[], object]]:
    x, w = (torch.randn(rows, k, dtype=torch.bfloat16, device=device) for rows in (m, n))
    mx = ops.convert_weights(*ops.quantize(w)[:2])
    a, b = fp4lab.quantize(x, "nv-torchao"), fp4lab.quantize(w, "nv-torchao")
    nv = ops.convert_weights(b.data, b.scales)
    contest = (
        *(q.data[..., None] for q in (a, b, b)),
        *(q.scales[..., None] for q in (a, b, b)),
        *(
            fp4lab.to_layout(q.scales, "blocked")
            .view(1, -1, k // 64, 32, 4, 4)
            .permute(3, 4, 1, 5, 2, 0)
            for q in (a, b, b)
        ),
        x.new_empty((m, n, 1), dtype=torch.float16),
    )
    packed, bias = ops.pack(fp4lab.quantize(w, "nv-vllm")), w[:, 0].clone()
    width, experts = (512, 8) if device == "cuda" else (32, 4)
    gate_up, down = (
        ops.pack(ops.quantize(w.new_ones(experts, rows, cols)), gate=gate)
        for rows, cols, gate in ((2 * width, k, "halves"), (k, width, None))
    )
    routing_weights, ids = torch.randn(m, experts, device=device).topk(4)
    return {
        "linear": lambda: ops.linear(x, packed, bias, constant_weights=True),
        "moe": lambda: ops.moe(x, ids, routing_weights, gate_up, down, constant_weights=True),
        "mxfp4_mm": lambda: ops.mxfp4_mm(x, mx),
        "nvfp4_gemm": lambda: ops.nvfp4_gemm(a.data, a.scales, nv),
        "nvfp4_dual": lambda: ops.nvfp4_dual(a.data, a.scales, nv, nv),
        "quantize": lambda: ops.quantize(x, "nv-torchao"),
        "custom_kernel of nvfp4_dual_gemm": lambda: nvfp4_dual_gemm.custom_kernel(contest),
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--limit", type=float, metavar="US", help="exit with 1 above this")
    parser.add_argument("--tokens", type=int, nargs="+", default=[1, 256], help="on a GPU")
    parser.add_argument("--only", nargs="+", metavar="OPERATOR", help="such as linear")
    options = parser.parse_args()
    device = "cuda" if torch.cuda.is_available() else "cpu"
    # The kernels for one token take one launch, and those for many take two.
    shapes = [(m, 2112, 7168) for m in options.tokens] if device == "cuda" else [(1, 16, 64)]
    name = torch.cuda.get_device_name() if device == "cuda" else "the CPU"
    _, n, k = shapes[0]
    conditions = f"Median µs a call, at N = {n} and K = {k}: {name}, PyTorch {torch.__version__}."
    times: dict[str, list[float]] = {"torch.neg": []}
    for m, n, k in shapes:
        times["torch.neg"].append(microseconds(torch.zeros(m, k, device=device).neg, device))
        for name, call in calls(m, n, k, device).items():
            if not options.only or name in options.only:
                times.setdefault(name, []).append(microseconds(call, device))
    table = csv.writer(sys.stdout, lineterminator="\n")
    table.writerow(["operator", *(f"M = {m}" for m, _, _ in shapes), "conditions"])
    for name, medians in times.items():
        note = conditions if name == "torch.neg" else ""
        table.writerow([name, *(f"{median:.1f}" for median in medians), note])
    worst = max(max(medians) for medians in times.values())
    return int(options.limit is not None and worst > options.limit)


if __name__ == "__main__":
    sys.exit(main())
