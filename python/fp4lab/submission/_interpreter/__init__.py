"""Runs Triton kernels on CPU tensors as they would run compiled, or says that it cannot.

    with interpreting():
        kernel[grid](x, y)

Kernels stay ordinary `triton.jit` functions, so TRITON_INTERPRET is not needed. A launch raises
RejectedError if the compiler would refuse it, KernelFault if it goes out of bounds, and
UnsupportedError if the fault is the interpreter's.
"""

import contextlib
from collections.abc import Iterator

import numpy as np
from triton.runtime import autotuner, interpreter, jit

from fp4lab.submission._interpreter import _arithmetic, _assembly, _bounds, _launch
from fp4lab.submission._journal import ours


@contextlib.contextmanager
def interpreting(wraps_casts: bool = False) -> Iterator[None]:
    """`wraps_casts`: a negative float cast to a narrow unsigned integer wraps, as on gfx950."""
    with contextlib.ExitStack() as stack:
        with ours("the interpreter, with this Triton,"):
            scope = interpreter._LangPatchScope()
            stack.callback(scope.restore)
            _arithmetic.amend(scope.set_attr, wraps_casts)
            _assembly.amend(scope.set_attr)
            _bounds.amend(scope.set_attr)
            for kind in (jit.JITFunction, interpreter.InterpretedFunction):
                scope.set_attr(kind, "run", _launch.run)
            scope.set_attr(jit.JITFunction, "warmup", _launch.warmup)
            # With equal times the autotuner takes its first configuration.
            scope.set_attr(autotuner.Autotuner, "_bench", lambda *arguments, **options: [0.0])
            scope.set_attr(autotuner.Autotuner, "check_disk_cache", _launch.tune_afresh)
        stack.enter_context(np.errstate(all="ignore"))
        yield
