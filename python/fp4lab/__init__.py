"""A bit-exact reference for MXFP4 and NVFP4, over NumPy arrays and PyTorch tensors."""

from fp4lab._library import VERSION, UnsupportedError

__version__ = VERSION

__all__ = ["UnsupportedError"]
