"""Triton as public submissions write it, each idiom with what PyTorch says it should give.

An idiom gets tiles of 32 x 32: `x` in f32 of many sizes, `w` of small whole f32, and `i` in int32.
`n` is 3 and `s` is 1.01, both unknown to the compiler.
"""

import torch
import triton
import triton.language as tl
from triton.language.extra import libdevice

import fp4lab
from fp4lab.submission._stand_ins._kernels import _mxfp4_quant_op

IDIOMS = {}
SHIFT = tl.constexpr(3)


def gives(expectation):
    def add(function):
        IDIOMS[function.__name__] = function, expectation
        return function

    return add


@triton.jit
def apply(x, w, i, out, n, s, idiom: tl.constexpr):
    at = tl.arange(0, 32)[:, None] * 32 + tl.arange(0, 32)
    tl.store(out + at, idiom(tl.load(x + at), tl.load(w + at), tl.load(i + at), n, s))


def inputs():
    random = torch.Generator().manual_seed(1)
    sizes = 2.0 ** torch.randint(-12, 11, (32, 32), generator=random)
    return (
        torch.randn(32, 32, generator=random) * sizes,
        torch.randint(-11, 12, (32, 32), generator=random).float(),
        torch.randint(-300, 300, (32, 32), generator=random).int(),
    )


def run(name, device):
    out = torch.zeros(32, 32, dtype=torch.float64, device=device)
    apply[(1,)](*(tile.to(device) for tile in inputs()), out, 3, 1.01, IDIOMS[name][0])
    return out.cpu()


def expected(name):
    return IDIOMS[name][1](*inputs()).double().expand(32, 32)


@gives(lambda x, w, i: (w.abs() + 0.75).log2().floor() + w.abs().ceil() * 2.0 ** (i % 4))
@triton.jit
def math_methods(x, w, i, n, s):
    power = ((i & 3) + 127 << 23).to(tl.float32, bitcast=True)
    return tl.log2(w.abs() + 0.75).floor() + w.abs().ceil() * power


@gives(lambda x, w, i: w.amax(1, True) + w.sum(0, True) + w.cumsum(1) + w.argmin(1, True))
@triton.jit
def reducing_methods(x, w, i, n, s):
    return w.max(1, keep_dims=True) + w.sum(0)[None, :] + w.cumsum(1) + w.argmin(1)[:, None]


@gives(lambda x, w, i: w.view(2, 16, 4, 8).permute(2, 0, 3, 1).reshape(32, 32).T - w.T)
@triton.jit
def shaping_methods(x, w, i, n, s):
    return w.reshape(2, 16, 4, 8).permute(2, 0, 3, 1).reshape(32, 32).trans(1, 0) - w.T


@gives(lambda x, w, i: i.view(32, 16, 2).flip(2).reshape(32, 32))
@triton.jit
def split_and_join(x, w, i, n, s):
    even, odd = tl.split(i.reshape(i.shape[0], i.shape[1] // 2, 2))
    return tl.join(odd, even).reshape(32, 32)


@gives(lambda x, w, i: torch.where((w < 6) & (i < 1), 1, 0) + torch.where((w < 6) & (i > 0), 2, 0))
@triton.jit
def not_on_masks(x, w, i, n, s):
    large = w >= 6
    small = (not large) & (i < 1)
    return tl.where(small, 1, 0) + tl.where(not (large | small), 2, 0)


@gives(lambda x, w, i: ((w > 0) & (i > 0)) + 2 * ((w > 5) | (i > 99) | (x > 1)) + 4 * (w < 0))
@triton.jit
def and_or_on_masks(x, w, i, n, s):
    both = w > 0 and i > 0
    either = w > 5 or i > 99 or x > 1
    mixed = SHIFT > 2 and w < 0 and not SHIFT > 5
    return both.to(tl.int32) + 2 * either.to(tl.int32) + 4 * mixed.to(tl.int32)


@gives(lambda x, w, i: torch.minimum(w, x).clamp(min=-2) + 3)
@triton.jit
def builtin_min_and_max(x, w, i, n, s):
    return max(min(w, x), -2.0) + min(n, 8)


@gives(lambda x, w, i: 3 * (i & 255) + 600 - 2)
@triton.jit
def loop_counters_are_tensors(x, w, i, n, s):
    total = tl.zeros((32, 32), tl.int64)
    for k in range(n):
        total += (i.to(tl.uint8) + k * 200) + (k.to(tl.int64) - 3) // 2
    return total


@gives(lambda x, w, i: (i + 300) & 255)
@triton.jit
def static_counters_are_constants(x, w, i, n, s):
    byte = i.to(tl.uint8)
    for k in tl.static_range(3):
        byte += k * 100
    return byte


@gives(lambda x, w, i: i.div(7, rounding_mode="trunc") + i.fmod(5) + (i >> 3) - 3)
@triton.jit
def integers_divide_as_in_c(x, w, i, n, s):
    top, bottom = -7, 2
    return i // 7 + i % 5 + (i >> SHIFT) + top // bottom


@gives(lambda x, w, i: (~i & 255) + ((i << 4) & 255) + 2 * ((i > 0) ^ (w > 0)) + 3 * i[:, :1])
@triton.jit
def narrow_integers_wrap(x, w, i, n, s):
    byte = i.to(tl.uint8)
    first = tl.sum(tl.where(tl.arange(0, 32) == 0, i, 0), 1)
    carried = ((i > 0) + (w > 0)).to(tl.int32)
    return (~byte).to(tl.int32) + (byte << 4) + 2 * carried + (SHIFT * first)[:, None]


@gives(lambda x, w, i: ((x.abs().view(torch.int32) + 0x200000) >> 23) + 256 * (x < 0))
@triton.jit
def bit_casts(x, w, i, n, s):
    rounded = (tl.abs(x).to(tl.int32, bitcast=True) + 0x200000).to(tl.uint32, bitcast=True)
    sign = x.to(tl.uint32, bitcast=True) & 0x80000000
    return ((rounded & 0xFF800000) >> 23) + (sign >> 23)


@gives(lambda x, w, i: x.clamp(0, 255).floor() + x.trunc() + x.half().float().floor())
@triton.jit
def float_casts(x, w, i, n, s):
    return tl.minimum(x, 255.0).to(tl.uint8) + x.to(tl.int32) + x.to(tl.float16).to(x.dtype).floor()


@gives(lambda x, w, i: torch.maximum(x.bfloat16() * w.bfloat16(), x.bfloat16() + 0.5))
@triton.jit
def bf16_arithmetic(x, w, i, n, s):
    narrow = x.to(tl.bfloat16)
    return tl.maximum(narrow * w.to(tl.bfloat16), narrow + 0.5)


@gives(lambda x, w, i: torch.where(x.bfloat16() < w, w.sum(1, True), w.abs().amax(1, True)))
@triton.jit
def bf16_reductions(x, w, i, n, s):
    narrow = w.to(tl.bfloat16)
    total, most = tl.sum(narrow, 1, keep_dims=True), tl.max(tl.abs(narrow), 1, keep_dims=True)
    return tl.where(x.to(tl.bfloat16) < narrow, total, most)


@gives(lambda x, w, i: x.bfloat16().float() * 1.01)
@triton.jit
def float_arguments_are_f32(x, w, i, n, s):
    return x.to(tl.bfloat16) * s


@gives(lambda x, w, i: x.clamp(-448, 448).to(torch.float8_e4m3fn).float())
@triton.jit
def fp8_saturates(x, w, i, n, s):
    return x.to(tl.float8e4nv).to(tl.float32)


@gives(lambda x, w, i: torch.where(w < 0, -2 + x.clamp(min=0), w.clamp(max=5) + x.maximum(w)))
@triton.jit
def nan_loses(x, w, i, n, s):
    holes = tl.where(w < 0, float("nan"), w)
    return tl.clamp(holes, -2.0, 5.0) + tl.maximum(tl.maximum(holes, x), 0.0)


@gives(lambda x, w, i: (w / 2).round() + 2.0**w)
@triton.jit
def from_libdevice(x, w, i, n, s):
    return libdevice.rint(w * 0.5) + libdevice.ldexp(
        tl.full((32, 32), 1, tl.float32), w.to(i.dtype)
    )


@gives(lambda x, w, i: 2 * w @ w)
@triton.jit
def dots(x, w, i, n, s):
    sums = tl.dot(w.to(tl.bfloat16), w.to(tl.bfloat16))
    return tl.dot(w.to(tl.float16), w.to(tl.float16), sums)


def _quantized(w):
    return fp4lab.dequantize(fp4lab.quantize(w))


@gives(lambda x, w, i: _quantized(w) @ _quantized(w * 4).T)
@triton.jit
def scaled_dot(x, w, i, n, s):
    """K is 64, with a second block of zeros."""
    padded = tl.join(w, w * 0).permute(0, 2, 1).reshape(32, 64)
    a, a_scales = _mxfp4_quant_op(padded, 64, 32, 32)
    b, b_scales = _mxfp4_quant_op(padded * 4, 64, 32, 32)
    return tl.dot_scaled(a, a_scales, "e2m1", b.T, b_scales, "e2m1")


@gives(lambda x, w, i: fp4lab.quantize(torch.cat([w, x], 1)).data.view(torch.uint8))
@triton.jit
def packed_codes(x, w, i, n, s):
    return _mxfp4_quant_op(tl.join(w, x).permute(0, 2, 1).reshape(32, 64), 64, 32, 32)[0]


def _from_bytes(i):
    scales = 126 + torch.arange(32)[:, None] % 2 + torch.arange(2)
    return fp4lab.dequantize((i.to(torch.uint8), scales.to(torch.uint8)))


@gives(lambda x, w, i: _from_bytes(i) @ _from_bytes(i + 3).T)
@triton.jit
def scaled_dot_of_bytes(x, w, i, n, s):
    scales = (126 + tl.arange(0, 32)[:, None] % 2 + tl.arange(0, 2)).to(tl.uint8)
    return tl.dot_scaled(i.to(tl.uint8), scales, "e2m1", (i + n).to(tl.uint8).T, scales, "e2m1")
