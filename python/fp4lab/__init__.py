"""A bit-exact reference for MXFP4 and NVFP4, over NumPy arrays and PyTorch tensors.

These functions run on the CPU, wherever a tensor lives. The GPU kernels are in `fp4lab.ops`.
"""

from fp4lab._checkpoint import Checkpoint
from fp4lab._compare import Comparison, compare
from fp4lab._diagnose import Diagnosis, Judgement, assert_exact, diagnose, diagnose_quantizer, judge
from fp4lab._function import bench, check
from fp4lab._function._result import Result
from fp4lab._function._suites import suite
from fp4lab._layouts import LAYOUTS, from_layout, to_layout
from fp4lab._library import VERSION, UnsupportedError
from fp4lab._moe import diagnose_moe, judge_moe, moe
from fp4lab._product import gemm
from fp4lab._quantized import RECIPES, Quantized, dequantize, quantize

__version__ = VERSION

__all__ = [
    "LAYOUTS",
    "RECIPES",
    "Checkpoint",
    "Comparison",
    "Diagnosis",
    "Judgement",
    "Quantized",
    "Result",
    "UnsupportedError",
    "assert_exact",
    "bench",
    "check",
    "compare",
    "dequantize",
    "diagnose",
    "diagnose_moe",
    "diagnose_quantizer",
    "from_layout",
    "gemm",
    "judge",
    "judge_moe",
    "moe",
    "quantize",
    "suite",
    "to_layout",
]
