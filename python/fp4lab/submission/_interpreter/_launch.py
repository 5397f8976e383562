"""A launch: the compiler's opinion of the kernel, and then its programs, one after another."""

import contextlib
import inspect
import itertools
import operator
import traceback
from collections.abc import Callable, Iterator
from typing import Any

import torch
import triton.language as tl
from triton.runtime import interpreter

from fp4lab.submission._interpreter import _bounds, _front_end, _language
from fp4lab.submission._journal import Absent, KernelFault, RejectedError, cannot, journal, ours

_BINARY = Absent("it needs a GPU: it uses the binary of a Triton kernel")


def _argument(parameter: Any, value: Any) -> Any:
    """Numbers are tensors too, unless they are declared constant."""
    if parameter.is_constexpr or isinstance(value, tl.constexpr):
        return _language.plain(value)
    if not isinstance(value, int | float):
        return interpreter._implicit_cvt(value)
    if parameter.annotation_type:
        kind = tl.str_to_ty(parameter.annotation_type, None)
    elif isinstance(value, float):
        kind = tl.float32
    else:
        kind = _language.as_tensor(value).dtype
    return _language.semantic.scalar_constant(value, kind)


def _programs(grid: Any) -> Iterator[None]:
    sizes = [*map(operator.index, grid), 1, 1][:3]
    interpreter.interpreter_builder.set_grid_dim(*sizes)
    for z, y, x in itertools.product(*map(range, reversed(sizes))):
        interpreter.interpreter_builder.set_grid_idx(x, y, z)
        _bounds.begin_program()
        journal.progress.value += 1
        yield


@contextlib.contextmanager
def _locating(kernel: Any) -> Iterator[None]:
    """Adds the program and the line to a fault, as the wavefront model does."""
    try:
        yield
    except KernelFault as fault:
        frames = traceback.walk_tb(fault.__traceback__)
        lines = [n for f, n in frames if f.f_code.co_filename == kernel.fn.__code__.co_filename]
        program = interpreter.interpreter_builder.grid_idx
        fault.args = (f"program {program} of {kernel.__name__} {fault}, at line {lines[-1]}",)
        raise


def run(kernel: Any, *arguments: Any, grid: Any, warmup: bool, **options: Any) -> Any:
    name = kernel.__name__
    with ours(f"the interpreter, at {name},"):
        hooks, kernel = kernel.pre_run_hooks, _language.as_jit(kernel)
        if kernel.is_gluon():
            cannot(f"it needs a GPU: {name} is written in Gluon")
        if objection := _front_end.objection(kernel, arguments, options):
            raise RejectedError(objection)
    for hook in hooks:
        hook(*arguments, **options)
    named = {key: value for key, value in options.items() if key in kernel.arg_names}
    bound = inspect.signature(kernel.fn).bind(*arguments, **named)
    bound.apply_defaults()
    if warmup:
        return _BINARY
    sizes = tuple(grid(dict(bound.arguments)) if callable(grid) else grid)
    with (
        ours(f"the interpreter, at {name},"),
        torch._C.DisableTorchFunction(),
        _language.patched(),
        _bounds.within(bound.arguments),
        _locating(kernel),
    ):
        values = list(map(_argument, kernel.params, bound.arguments.values()))
        function = _language.translated(kernel)
        for _ in _programs(sizes):
            function(**dict(zip(kernel.arg_names, values, strict=True)))
    return _BINARY


def warmup(kernel: Any, *arguments: Any, grid: Any, **options: Any) -> Any:
    return _BINARY


def tune_afresh(tuner: Any, key: Any, configs: Any, benchmark: Callable[[], None]) -> bool:
    benchmark()
    return False
