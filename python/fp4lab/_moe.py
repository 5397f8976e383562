"""The experts of a mixture-of-experts layer: exactly, and judging a kernel's output."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import POINTER, c_char_p, c_double, c_int, c_void_p
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fp4lab._arrays import Array, Floats, float_type, is_tensor, type_name
from fp4lab._compare import compare_floats
from fp4lab._diagnose import Diagnosis, Judgement, _error_ratio, _read, _verdict_name
from fp4lab._library import checked, function, interruptibly
from fp4lab._product import Operand
from fp4lab._quantized import Matrix, T, as_quantized
from fp4lab._structs import FLOAT_TYPES, fp4_diagnosis, fp4_experts, fp4_judgement, fp4_moe

_find_activation = checked("fp4_activation_find", c_char_p, POINTER(c_int))
_layer = checked("fp4_moe_layer", POINTER(fp4_moe), c_void_p, c_void_p, c_int)
_expect = checked("fp4_moe_expected_create", POINTER(fp4_moe), c_int, POINTER(c_void_p))
_forget = function("fp4_moe_expected_destroy", None, c_void_p)
_outputs = function("fp4_moe_expected_outputs", c_void_p, c_void_p)
_judge = checked("fp4_moe_judge", c_void_p, c_void_p, c_void_p, POINTER(fp4_judgement))
_diagnose = checked("fp4_diagnose_moe", c_void_p, c_void_p, POINTER(fp4_diagnosis))


def _exactly(array: Array, role: str) -> Floats:
    """f64 is taken if f32 holds its values."""
    floats = Floats.of(array, role)
    if floats.type == "f64" and not floats.fits("f32"):
        raise ValueError(f"{role} holds f64 values; pass those that the kernel is given")
    return floats.as_type("f32") if floats.type == "f64" else floats


def _ids(ids: Any, experts: int) -> NDArray[np.int32]:
    if (name := type_name(ids, "ids")) not in ("int32", "int64"):
        raise TypeError(f"ids is {name}, not int32 or int64")
    values = ids.detach().cpu().numpy() if is_tensor(ids) else ids
    if (outside := values[(values < -1) | (values >= experts)]).size:
        raise ValueError(f"an id is {outside[0]}, but ids are -1 or 0 to {experts - 1}")
    return np.ascontiguousarray(values, np.int32)


class Layer:
    """The arguments of `moe` in host memory, which `struct` points into."""

    def __init__(
        self,
        x: Array,
        ids: Array,
        routing_weights: Array,
        gate_up: Operand,
        down: Operand,
        activation: str = "silu",
        *,
        limit: float | None = None,
        interleaved: bool = False,
        gate_up_bias: Array | None = None,
        down_bias: Array | None = None,
        out_type: object = None,
    ) -> None:
        if limit is not None and not np.float32(limit) > 0:
            raise ValueError(f"the limit is {limit}, but must be above 0")
        self._memory: list[object] = []
        self._is_type_given = out_type is not None
        self.out_type = float_type("bf16" if out_type is None else out_type)
        found = c_int()
        _find_activation(str(activation).encode(), found)
        self.struct = fp4_moe(activation=found, limit=limit or 0, interleaved=bool(interleaved))
        self.struct.out_type = FLOAT_TYPES.index(self.out_type)
        self.struct.gate_up = self._stack("gate_up", gate_up, gate_up_bias)
        self.struct.down = self._stack("down", down, down_bias)
        self._route(_exactly(x, "x"), ids, Floats.of(routing_weights, "routing_weights"))

    def _stack(self, role: str, given: Operand, bias: Array | None) -> fp4_experts:
        if (q := as_quantized(given)) is None:
            raise TypeError(
                f"{role} is a {type(given).__name__}, not a Quantized or (data, scales)"
            )
        if len(q.shape) != 3:
            raise ValueError(f"{role} is {list(q.shape)}, not a stack of one matrix an expert")
        if role == "down" and q.shape[0] != self.struct.experts:
            raise ValueError(f"down has {q.shape[0]} experts, but gate_up {self.struct.experts}")
        self.struct.experts = q.shape[0]
        stack = fp4_experts()
        if (scales := q.tensor_scales()) is not None:
            scales = np.ascontiguousarray(scales)
            stack.scales, stack.bands = scales.ctypes.data, scales.shape[1]
            q = replace(q, tensor_scale=1.0)
        matrix = Matrix(q)
        stack.matrix = matrix.struct
        floats = None if bias is None else _exactly(bias, f"{role}_bias")
        if floats:
            stack.bias = floats.struct
        self._memory += [scales, matrix, floats]
        return stack

    def _route(self, x: Floats, ids: Array, weights: Floats) -> None:
        narrow = _ids(ids, self.struct.experts)
        self.shape = x.values.shape
        if len(self.shape) < 2 or not (
            narrow.shape == weights.values.shape and narrow.shape[:-1] == self.shape[:-1]
        ):
            raise ValueError(
                f"x is {list(self.shape)}, ids {list(narrow.shape)} and routing_weights "
                f"{list(weights.values.shape)}, but they are [T, H], [T, top] and [T, top]"
            )
        weights = weights.as_type("f32")
        self._memory += [x, narrow, weights]
        self.struct.x, self.struct.top = x.struct, narrow.shape[-1]
        self.struct.ids, self.struct.weights = narrow.ctypes.data, weights.values.ctypes.data

    def exact(self) -> Floats:
        y = Floats.empty(self.shape, self.out_type)
        interruptibly(lambda: _layer(self.struct, y.values.ctypes.data, None, 0))
        return y

    def take_result(self, y: Array) -> Floats:
        """Its type becomes the layer's. A wider type whose values all fit that counts as that."""
        got = Floats.of(y, "y", "bf16" if self.out_type == "f32" else self.out_type)
        if got.values.shape != self.shape:
            raise ValueError(f"y is {list(got.values.shape)}, but x is {list(self.shape)}")
        kind = got.type
        if kind in ("f32", "f64"):
            kind = self.out_type if got.fits(self.out_type) else "f32"
        if self._is_type_given and kind != self.out_type:
            raise ValueError(f"y holds {got.type} values, but out_type is {self.out_type}")
        self.out_type, self.struct.out_type = kind, FLOAT_TYPES.index(kind)
        return got.as_type(kind)

    @contextmanager
    def expectation(self) -> Iterator[c_void_p]:
        expected = c_void_p()
        _expect(self.struct, 0, expected)
        try:
            yield expected
        finally:
            _forget(expected)


def moe(
    x: T,
    ids: Array,
    routing_weights: Array,
    gate_up: Operand,
    down: Operand,
    activation: str = "silu",
    *,
    limit: float | None = None,
    interleaved: bool = False,
    gate_up_bias: Array | None = None,
    down_bias: Array | None = None,
    out_type: object = None,
) -> T:
    """The experts of one layer: exact, but for h rounded to bf16 and y to `out_type`, or bf16.

    `x` is [T, H]. `ids` and `routing_weights` are [T, top], and an id of -1 adds nothing. `gate_up`
    is a Quantized [E, 2I, H], with the gate in the first half of the rows, or in the even rows if
    `interleaved`; `down` is [E, H, I]. The activation is "silu", "gpt-oss" or "relu2", which has
    only the up rows. `limit` clamps gate and up; "gpt-oss" has 7 unless it is given.
    """
    layer = Layer(
        *(x, ids, routing_weights, gate_up, down, activation),
        limit=limit,
        interleaved=interleaved,
        gate_up_bias=gate_up_bias,
        down_bias=down_bias,
        out_type=out_type,
    )
    y: T = layer.exact().like(x)
    return y


def judge_moe(y: Array, *arguments: Any, **options: Any) -> Judgement:
    """The verdict on a kernel's `y`. The other arguments are those of `moe`."""
    layer = Layer(*arguments, **options)
    got, made, error = layer.take_result(y), fp4_judgement(), c_double()
    with layer.expectation() as expected:
        _judge(expected, got.values.ctypes.data, None, made)
        _error_ratio(_outputs(expected), got.values.ctypes.data, error)
    verdict, reason = _verdict_name(made.verdict).decode(), made.reason.decode()
    return Judgement(verdict, made.outputs, made.inexact, made.past_contest, reason, error.value)


def diagnose_moe(y: Array, *arguments: Any, **options: Any) -> Diagnosis:
    """Replays known faults until one gives `y`. The other arguments are those of `moe`."""
    layer = Layer(*arguments, **options)
    got, made = layer.take_result(y), fp4_diagnosis()

    def search() -> None:
        with layer.expectation() as expected:
            _diagnose(expected, got.values.ctypes.data, made)

    interruptibly(search)
    return _read(made, compare_floats(layer.exact(), got, got.type))
