"""Calling a function on the harness's buffers."""

import contextlib
import ctypes
import json
import warnings
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import torch

from fp4lab._function import _structs
from fp4lab._function._callbacks import Callbacks, Function, keywords_of
from fp4lab._function._devices import Device
from fp4lab._function._result import Result, Row, findings
from fp4lab._library import Error, checked, function
from fp4lab._quantized import Quantized
from fp4lab.submission._failures import ContractError
from fp4lab.submission._memory import memory
from fp4lab.submission._structs import CALLBACKS, Host

_run = checked(
    "fp4_function_run", *map(ctypes.POINTER, (_structs.Options, _structs.FunctionHost, Error))
)
_cause_name = function("fp4_cause_name", ctypes.c_char_p, ctypes.c_int)


@dataclass
class _Call:
    """On one set of operands."""

    positional: list[Any]
    named: dict[str, Any]
    output: torch.Tensor


class Caller(Callbacks):
    """An fp4_function_host."""

    def __init__(
        self, fn: Function, prepare: Function | None, device: Device, is_timed: bool
    ) -> None:
        super().__init__(fn, device, is_timed)
        self._prepare = prepare
        self._calls: dict[int, _Call] = {}  # by their outputs
        self._undelivered: tuple[torch.Tensor, torch.Tensor] | None = None

    def _value(self, argument: _structs.Argument) -> Any:
        if not argument.type:
            return json.loads(argument.literal)
        flat = self._device.wrap(argument.start, argument.bytes)
        memory.name(flat, argument.name.decode())
        tensor = flat.view(getattr(torch, argument.type.decode()))
        tensor = tensor.view(argument.sizes[: argument.rank])
        if not argument.is_uniform:
            return tensor
        return tensor[..., 0].clone() if argument.rank > 1 else tensor[0].item()

    def begin(self) -> None:
        self._calls.clear()
        self._undelivered = None
        self._device.recover()

    def take(self, arguments: Any) -> None:
        members: dict[str, dict[str, Any]] = defaultdict(dict)
        firsts: dict[str, _structs.Argument] = {}
        for argument in arguments[0].items[: arguments[0].count]:
            name, _, member = argument.name.decode().partition(".")
            members[name][member] = self._value(argument)
            firsts.setdefault(name, argument)
        values = {name: of[""] if "" in of else Quantized(**of) for name, of in members.items()}

        def positional(role: int) -> list[Any]:
            return [values[n] for n, a in firsts.items() if a.role == role and not a.is_keyword]

        def named(fn: Function, *roles: int) -> dict[str, Any]:
            return {
                name: values[name]
                for name in keywords_of(fn) & firsts.keys()
                if firsts[name].is_keyword and firsts[name].role in roles
            }

        key, weights = firsts["out"].start, positional(_structs.WEIGHT)
        self._calls.pop(key, None)
        if self._prepare:
            with self._device.on(None):
                weights = [self._prepare(*weights, **named(self._prepare, _structs.WEIGHT))]
        self._calls[key] = _Call(
            positional(_structs.ACTIVATION) + weights,
            named(self._fn, _structs.WEIGHT, _structs.OUTPUT),
            members["out"][""],
        )

    def call(self, views: Any, stream: int | None, report: Any) -> None:
        call = self._calls[views[0].output.start]
        self._undelivered = None
        result = self._call_function(stream, *call.positional, **call.named)
        if result is not call.output and not (result is None and "out" in call.named):
            self._undelivered = call.output, _validated(result, call.output)
        report[0].is_elsewhere = self._undelivered is not None

    def deliver(self, stream: int | None) -> None:
        assert self._undelivered is not None
        output, result = self._undelivered
        with self._device.on(stream) if stream else contextlib.nullcontext():
            output.copy_(result.detach())

    def report(self, text: bytes, given: Any) -> None:
        faults = [found for found in given[: _structs.OUTCOME_FAULTS] if found.cause]
        parts = ((each.finding, each.evidence, each.alternative, each.advice) for each in faults)
        words = (findings(*(part.decode(errors="replace") for part in each)) for each in parts)
        causes = ", ".join(_cause_name(each.cause).decode() for each in faults) or None
        self.result.rows.append(Row.parse(text.decode(errors="replace"), causes, "\n".join(words)))

    def run(self, options: _structs.Options) -> Result:
        names = ("begin", "call", "deliver")
        host = _structs.FunctionHost(
            Host(**{name: CALLBACKS[name](self._callback(name)) for name in names}),
            _structs.TAKE(self._callback("take")),
            _structs.REPORT(self._callback("report")),
        )
        notice = Error()
        try:
            with self._deferring_interrupts():
                _run(options, host, notice)
        finally:
            self._calls.clear()  # they point into memory that the sweep has released
            self._undelivered = None
            if notice.text:
                warnings.warn(notice.text.decode(errors="replace"), stacklevel=4)
        return self.result


def _validated(result: object, output: torch.Tensor) -> torch.Tensor:
    """A wider float is rounded to the output's type."""
    if not isinstance(result, torch.Tensor):
        raise ContractError(f"it returned {type(result).__name__}, not a tensor")
    if result.shape != output.shape or not result.is_floating_point():
        raise ContractError(
            f"it returned {result.dtype} {list(result.shape)}, "
            f"not {output.dtype} {list(output.shape)}"
        )
    return result
