"""Times torchao's CPU quantizers as quantize.c times ours, and prints more rows of its table."""

import time
from collections.abc import Callable

import torch
import torchao
from torchao.prototype.mx_formats.mx_tensor import to_mx
from torchao.prototype.mx_formats.nvfp4_tensor import nvfp4_quantize

SIDE = 4096
RUNS = 5
QUANTIZERS: dict[str, Callable[[torch.Tensor], object]] = {
    "MXFP4": lambda x: to_mx(x, torch.float4_e2m1fn_x2, 32),
    "NVFP4": lambda x: nvfp4_quantize(x, 16),
}


def rate(quantize: Callable[[torch.Tensor], object], dtype: torch.dtype) -> float:
    """Gigabytes of input a second, in the fastest run."""
    values = torch.randn(SIDE, SIDE, dtype=dtype)
    times = []
    for _ in range(RUNS):
        start = time.process_time()
        quantize(values)
        times.append(time.process_time() - start)
    return float(values.nbytes / min(times) / 1e9)


def main() -> None:
    torch.set_num_threads(1)
    torch.manual_seed(1)
    conditions = f'"torchao {torchao.__version__} in eager mode, best of {RUNS}."'
    for name, quantize in QUANTIZERS.items():
        bf16, f32 = rate(quantize, torch.bfloat16), rate(quantize, torch.float32)
        print(f"torchao {name},{bf16:.2f},,{f32:.2f},{conditions}")
        conditions = ""


if __name__ == "__main__":
    main()
