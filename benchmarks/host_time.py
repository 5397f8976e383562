"""The host's time for one call of each PyTorch operator: on the GPU if there is one, else the CPU.

On a GPU the clock stops before the kernels do. On the CPU the kernels are part of the time, so the
shape is the least there is.
"""

import argparse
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
    return {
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
    options = parser.parse_args()
    device = "cuda" if torch.cuda.is_available() else "cpu"
    # The kernels for one token take one launch, and those for many take two.
    shapes = [(m, 2112, 7168) for m in options.tokens] if device == "cuda" else [(1, 16, 64)]
    name = torch.cuda.get_device_name() if device == "cuda" else "the CPU"
    print(f"{name}, PyTorch {torch.__version__}; median us per call")
    worst = 0.0
    for m, n, k in shapes:
        x = torch.zeros(m, k, device=device)
        print(f"{m}x{n}x{k}, where torch.neg takes {microseconds(x.neg, device):.1f}")
        for name, call in calls(m, n, k, device).items():
            median = microseconds(call, device)
            worst = max(worst, median)
            print(f"{median:6.1f}  {name}")
    return int(options.limit is not None and worst > options.limit)


if __name__ == "__main__":
    sys.exit(main())
