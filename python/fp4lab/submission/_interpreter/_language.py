"""Gives a kernel's Python the meaning that the compiler gives it.

Triton's interpreter runs a kernel as plain Python. There `not`, `and`, `or`, `min` and `max` take a
whole tensor for one truth value, and a loop's counter divides and promotes as an `int`.
"""

import ast
import contextlib
import dataclasses
import functools
import inspect
import operator
from collections.abc import Callable, Iterator
from types import CodeType
from typing import Any

import triton.language as tl
from triton.language import core
from triton.runtime import interpreter
from triton.runtime.jit import JITFunction

semantic = interpreter.interpreter_semantic

# For the length of a launch, since a kernel's globals may change between two. The keys are
# plain functions, because hashing a JITFunction looks into `triton.language`, which is patched.
_functions: dict[Any, Callable[..., Any]] = {}


def plain(value: Any) -> Any:
    while isinstance(value, tl.constexpr):
        value = value.value
    return value


def as_tensor(value: Any) -> Any:
    """What an assignment makes of a number."""
    return semantic.to_tensor(plain(value), False)


def _unpacked(values: Any) -> tuple[Any, ...]:
    return tuple(map(as_tensor, values))


def _not(value: Any) -> Any:
    return semantic.not_(value) if isinstance(value, tl.tensor) else not plain(value)


def _connect(is_and: bool, *operands: Callable[[], Any]) -> Any:
    """Only a constant cuts `and` or `or` short. Tensors are combined by element."""
    tensors = []
    for operand in operands:
        value = plain(operand())
        if isinstance(value, tl.tensor):
            tensors.append(value)
        elif bool(value) != is_and:
            return value
    combine = semantic.logical_and if is_and else semantic.logical_or
    return functools.reduce(combine, tensors) if tensors else value


def _extreme(of_constants: Callable[..., Any], name: str) -> Callable[..., Any]:
    def extreme(*values: Any) -> Any:
        if not any(isinstance(value, tl.tensor) for value in values):
            return of_constants(*map(plain, values))
        return functools.reduce(getattr(tl, name), values)

    return extreme


def _counters(loop: Callable[..., Any], *bounds: Any, **options: Any) -> Iterator[Any]:
    kind = functools.reduce(
        semantic.integer_promote_impl, [as_tensor(b).dtype for b in (0, *bounds)]
    )
    for counter in loop(*map(operator.index, bounds), **options):
        yield semantic.scalar_constant(counter, kind)


_HELPERS = (plain, as_tensor, _unpacked, _not, _connect, _counters)
_NAMES = {f"fp4lab{helper.__name__}": helper for helper in _HELPERS} | {
    "min": _extreme(min, "minimum"),
    "max": _extreme(max, "maximum"),
}


def _through(helper: Callable[..., Any], *arguments: ast.expr) -> ast.Call:
    call = ast.Call(ast.Name(f"fp4lab{helper.__name__}", ast.Load()), list(arguments), [])
    return ast.copy_location(call, arguments[-1])


class _Translator(ast.NodeTransformer):
    def visit_arg(self, node: ast.arg) -> ast.AST:
        node.annotation = None
        return node

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        helper = _unpacked if isinstance(node.targets[0], ast.Tuple) else as_tensor
        node.value = _through(helper, self.visit(node.value))
        return node

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST:
        helper = plain if "constexpr" in ast.unparse(node.annotation) else as_tensor
        node.value = node.value and _through(helper, self.visit(node.value))
        return node

    def visit_BinOp(self, node: ast.expr) -> ast.AST:
        """A constexpr on the left would wrap the result, though it be a tensor."""
        self.generic_visit(node)
        return _through(plain, node)

    visit_Compare = visit_BinOp

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        self.generic_visit(node)
        return _through(_not, node.operand) if isinstance(node.op, ast.Not) else node

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.AST:
        nothing = ast.arguments([], [], None, [], [], None, [])
        delayed = [ast.copy_location(ast.Lambda(nothing, self.visit(v)), v) for v in node.values]
        return _through(_connect, ast.Constant(isinstance(node.op, ast.And)), *delayed)

    def visit_For(self, node: ast.For) -> ast.AST:
        self.generic_visit(node)
        loop = node.iter
        if isinstance(loop, ast.Call) and ast.unparse(loop.func).rpartition(".")[2] == "range":
            node.iter = counters = _through(_counters, loop.func, *loop.args)
            counters.keywords = loop.keywords
        return node


@functools.cache
def _code(source: str, file: str, first_line: int) -> CodeType:
    module = ast.parse(source)
    definition = module.body[0]
    assert isinstance(definition, ast.FunctionDef)
    definition.returns = None
    ast.fix_missing_locations(_Translator().visit(module))
    return compile(ast.increment_lineno(module, first_line - 1), file, "exec")


_jit = functools.cache(JITFunction)


def as_jit(kernel: Any) -> Any:
    """Under TRITON_INTERPRET, `triton.jit` makes another class."""
    return kernel if isinstance(kernel, JITFunction) else _jit(kernel.fn)


def _with_semantic(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *arguments, **options: function(*arguments, **options | {"_semantic": semantic})


def translated(kernel: Any) -> Callable[..., Any]:
    if kernel.fn not in _functions:
        scope = {
            name: _with_semantic(value)
            if inspect.isfunction(value) and core.is_builtin(value)
            else plain(value)
            for name, value in kernel.get_capture_scope().items()
        }
        defined: dict[str, Any] = {}
        original = kernel.fn.__code__
        decorators = next(i for i, line in enumerate(kernel.raw_src) if line.split()[:1] == ["def"])
        code = _code(kernel.src, original.co_filename, original.co_firstlineno + decorators)
        exec(code, _NAMES | scope, defined)
        (_functions[kernel.fn],) = defined.values()
    return _functions[kernel.fn]


def _call(kernel: Any, *arguments: Any, **options: Any) -> Any:
    named = {name: plain(value) for name, value in options.items()}
    return translated(as_jit(kernel))(*map(plain, arguments), **named)


@functools.cache
def _methods() -> dict[str, Any]:
    """Those that the interpreter leaves without their `self`, or without the semantic."""
    methods: dict[str, Any] = {}
    for name, member in vars(tl.tensor).items():
        if isinstance(member, JITFunction | interpreter.InterpretedFunction):
            methods[name] = functools.partialmethod(functools.partial(_call, member))
        elif inspect.isfunction(member) and "_semantic" in inspect.signature(member).parameters:
            methods[name] = _with_semantic(member)
    return methods


@contextlib.contextmanager
def patched() -> Iterator[None]:
    """Inside, `triton.language` computes. Outside, it is the compiler's."""
    methods, builder = _methods(), interpreter.interpreter_builder
    scope = interpreter._patch_lang(translated)  # patches the modules that this one imports
    try:
        for name, method in methods.items():
            scope.set_attr(tl.tensor, name, method)
        # NumPy 2.4 no longer takes an array of one element for a number, as a loop's bound is.
        scope.set_attr(tl.tensor, "__index__", lambda self: int(self.handle.data.item()))
        for kind in (JITFunction, interpreter.InterpretedFunction):
            scope.set_attr(kind, "__call__", _call)
        unchecked = dataclasses.replace(builder.options, sanitize_overflow=False)
        scope.set_attr(builder, "options", unchecked)
        yield
    finally:
        scope.restore()
        _functions.clear()
