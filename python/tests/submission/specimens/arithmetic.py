"""Run as a script: holds the interpreter's narrow floats and casts to PyTorch's."""

import os

os.environ["TRITON_INTERPRET"] = "1"

import torch
import triton
import triton.language as tl

from fp4lab.submission import _interpreter

_interpreter.install(wraps_casts=False)
AT = torch.arange(1024).view(32, 32)


@triton.jit
def apply(x, y, out, step: tl.constexpr, times):
    at = tl.arange(0, 32)[:, None] * 32 + tl.arange(0, 32)
    for _ in range(times):
        tl.store(out + at, step(tl.load(x + at), tl.load(y + at)))


def expect(wanted, step, x, y=None):
    out = torch.empty_like(wanted)
    apply[(1,)](x, x if y is None else y, out, step, 1)
    assert torch.equal(out.double(), wanted.double()), step.__code__.co_firstlineno


torch.manual_seed(1)
floats = torch.randn(32, 32) * 2.0 ** torch.randint(-12, 11, (32, 32))
x, y = floats.bfloat16(), floats.T.bfloat16().contiguous()
fp8 = floats.clamp(-448, 448).to(torch.float8_e4m3fn)
whole = (AT * 7 % 23 - 11).bfloat16()

expect(x, lambda a, b: a.to(tl.bfloat16), floats)
expect(fp8, lambda a, b: a.to(tl.float8e4nv), floats)
expect(fp8.float(), lambda a, b: a.to(tl.float32), fp8)
expect(x * y + x, lambda a, b: a * b + a, x, y)
expect(x * 0.5, lambda a, b: a * 0.5, x)
expect((x < y).int(), lambda a, b: (a < b).to(tl.int32), x, y)
expect(torch.maximum(x, y), lambda a, b: tl.maximum(a, b), x, y)
expect(whole.sum(1, True) + whole, lambda a, b: tl.sum(a, 1, keep_dims=True) + a, whole)
expect(floats.clamp(0, 255).byte(), lambda a, b: a.to(tl.uint8), floats)
expect(whole.float() @ whole.float(), lambda a, b: tl.dot(a, b), whole)
expect(
    whole.float() @ whole.float() * 4,
    lambda a, b: tl.dot_scaled(a, None, "bf16", b, tl.full((32, 1), 129, tl.uint8), "e4m3"),
    whole,
    whole.to(torch.float8_e4m3fn),
)
print("equal")
