"""Calling a quantizer on the harness's buffers."""

import ctypes
from typing import Any

import torch

from fp4lab._diagnose import diagnose_quantizer
from fp4lab._function import _structs
from fp4lab._function._callbacks import Callbacks
from fp4lab._function._result import Result, Row, findings
from fp4lab._library import checked
from fp4lab._quantized import Quantized, Recipe, as_quantized
from fp4lab._structs import DIVIDES
from fp4lab.submission._failures import ContractError
from fp4lab.submission._memory import memory

_run = checked(
    "fp4_quantizer_function_run", *map(ctypes.POINTER, (_structs.Options, _structs.QuantizerHost))
)


class QuantizerCaller(Callbacks):
    """An fp4_quantizer_host."""

    _recipe: str
    _name: str
    _last: tuple[torch.Tensor, Quantized[Any]] | None = None  # a call's values and result

    def _validated(self, result: object, x: torch.Tensor, has_tensor_scale: bool) -> Quantized[Any]:
        made, format = as_quantized(result), Recipe.named(self._recipe).format
        if made is None or not torch.is_tensor(made.data) or not torch.is_tensor(made.scales):
            raise ContractError(f"it returned {type(result).__name__}, not a Quantized of tensors")
        if (made.format, made.shape) != (format, x.shape):
            raise ContractError(
                f"it returned {made.format} {list(made.shape)}, not {format} {list(x.shape)}"
            )
        if has_tensor_scale != (made.tensor_scale is not None):
            having = "a" if has_tensor_scale else "no"
            raise ContractError(f"{self._recipe} has {having} tensor scale, unlike its result")
        return made

    def call(self, given: Any) -> None:
        call, device = given[0], self._device
        flat = device.wrap(call.values, 2 * call.rows * call.cols)
        memory.name(flat, "x")
        x, self._last = flat.view(torch.bfloat16).view(call.rows, call.cols), None
        result = self._call_function(device.graph_stream, x)
        if call.is_timed:
            return
        made = self._validated(result, x, bool(call.tensor_scale))
        with device.on(device.graph_stream):
            for start, part in ((call.data, made.data), (call.scales, made.scales)):
                device.wrap(start, part.numel()).copy_(part.view(torch.uint8).flatten())
            if call.tensor_scale:
                scale = torch.as_tensor(made.tensor_scale).reshape(1)
                device.wrap(call.tensor_scale, 4).view(torch.float32).copy_(scale)
        self._last = x, made

    def report(self, given: Any) -> None:
        done = given[0]
        cause, words = None, ""
        if done.verdict == b"FAIL" and self._last:
            x, made = self._last
            divides = Recipe.named(self._recipe).scaling == DIVIDES
            found = diagnose_quantizer(
                Quantized(made.data, made.scales, made.tensor_scale, divides), x, self._recipe
            )
            cause = found.cause if found.is_fault else None
            words = findings(found.finding, found.evidence, found.alternative, found.advice)
        self.result.rows.append(
            Row(
                variant=f"{self._recipe}/{done.target.decode()}/{self._name}",
                shape=(done.rows, done.cols),
                data=done.kind.decode(),
                verdict=done.verdict.decode(),
                note=done.note.decode(errors="replace"),
                protocol="stream" if self._is_timed else "check",
                device=done.device.decode(errors="replace"),
                median_us=done.median_us or None,
                floor_us=done.floor_us or None,
                cause=cause,
                findings=words,
            )
        )

    def run(self, options: _structs.Options) -> Result:
        self._recipe, self._name = options.problem.decode(), options.name.decode()
        host = _structs.QuantizerHost(
            _structs.QUANTIZE(self._callback("call")), _structs.JUDGED(self._callback("report"))
        )
        try:
            with self._deferring_interrupts():
                _run(options, host)
        finally:
            self._last = None  # it points into memory that has been released
        if not self.result.rows:
            raise ValueError(f"{self._recipe} takes none of these values")
        return self.result
