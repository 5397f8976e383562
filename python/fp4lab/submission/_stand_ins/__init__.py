"""Stand-ins, backed by the reference, for the library calls that submissions make.

They have the real calls' signatures and layouts, as of the contest, and read a tensor as the real
kernel does: some by its strides, and some by its address alone. They sum exactly.
"""

from importlib.util import find_spec

from fp4lab.submission._stand_ins import _aiter, _scaled_mm


def install(is_for_amd: bool, has_fp4_units: bool) -> None:
    """For the rest of the process, wherever the real thing is missing."""
    if not find_spec("aiter"):
        _aiter.install()
    if not has_fp4_units:
        _scaled_mm.install(is_for_amd)
