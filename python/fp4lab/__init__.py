"""A bit-exact reference for MXFP4 and NVFP4, over NumPy arrays and PyTorch tensors.

These functions run on the CPU, wherever a tensor lives. The GPU kernels are in `fp4lab.ops`.
"""

from fp4lab._compare import Comparison, compare
from fp4lab._diagnose import Diagnosis, Judgement, assert_exact, diagnose, diagnose_quantizer, judge
from fp4lab._layouts import LAYOUTS, from_layout, to_layout
from fp4lab._library import VERSION, UnsupportedError
from fp4lab._product import gemm
from fp4lab._quantized import RECIPES, Quantized, dequantize, quantize

__version__ = VERSION

__all__ = [
    "LAYOUTS",
    "RECIPES",
    "Comparison",
    "Diagnosis",
    "Judgement",
    "Quantized",
    "UnsupportedError",
    "assert_exact",
    "compare",
    "dequantize",
    "diagnose",
    "diagnose_quantizer",
    "from_layout",
    "gemm",
    "judge",
    "quantize",
    "to_layout",
]
