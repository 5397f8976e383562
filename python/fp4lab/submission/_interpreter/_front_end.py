"""Asks Triton's compiler whether a launch is valid. Its front end needs no GPU.

Python accepts much that the compiler does not. And once the compiler has accepted a kernel, an
exception in the interpreter is known to be the interpreter's fault.
"""

import functools
import warnings
from typing import Any

import torch
import triton
import triton.language as tl
from triton._C.libtriton import ir
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource, make_backend
from triton.runtime import jit

# Each has launch options that the other refuses, so one that accepts is enough.
_TARGETS = (GPUTarget("hip", "gfx950", 64), GPUTarget("cuda", 100, 32))

_accepted: set[tuple[object, ...]] = set()


def _translate(kernel: Any, target: Any, arguments: Any, named: dict[str, Any]) -> None:
    backend = make_backend(target)
    binder = jit.create_function_from_signature(kernel.signature, kernel.params, backend)
    bound, specialization, extra = binder(*arguments, **named)
    key = kernel.fn, target, repr(specialization), repr(extra)
    if key in _accepted:
        return
    options, *description = kernel._pack_args(backend, dict(named), bound, specialization, extra)
    context = ir.context()
    ir.load_dialects(context)
    backend.load_dialects(context)
    functions = backend.get_codegen_implementation(options)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        source = ASTSource(kernel, *description)
        source.make_ir(target, options, functions, backend.get_module_map(), context)
    _accepted.add(key)


def _valid_kernel(x: tl.tensor) -> None:
    tl.store(x, tl.max(tl.load(x + tl.arange(0, 2)), 0))


@functools.cache
def _works(target: Any) -> bool:
    """It does not under TRITON_INTERPRET, or if this Triton lacks the target."""
    try:
        _translate(jit.JITFunction(_valid_kernel), target, [torch.zeros(2)], {})
    except Exception:
        return False
    return True


def _reason(error: BaseException) -> str:
    """Each function on the way to an error wraps it in an excerpt of its source."""
    while error.__cause__:
        error = error.__cause__
    return str(getattr(error, "error_message", None) or f"{type(error).__name__}: {error}")


def objection(kernel: Any, arguments: Any, named: dict[str, Any]) -> str | None:
    reasons = []
    for target in _TARGETS:
        try:
            _translate(kernel, target, arguments, named)
        except Exception as error:
            if _works(target):
                reasons.append(_reason(error))
                continue
        return None
    return f"Triton {triton.__version__} does not compile {kernel.__name__}: {reasons[0]}"
