"""The interpreter, in this process. `-m card` holds it to the compiled kernels."""

import sys

import pytest
import torch
from submitting import SPECIMENS

import fp4lab
from fp4lab import UnsupportedError
from fp4lab.submission._journal import KernelFault, RejectedError, UndecidedError
from fp4lab.submission._memory import memory

triton = pytest.importorskip("triton")
sys.path.append(str(SPECIMENS))

import idioms  # noqa: E402
import triton.language as tl  # noqa: E402

from fp4lab.submission._interpreter import interpreting  # noqa: E402
from fp4lab.submission._stand_ins import _kernels as aiter  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore:.*(deprecated|non-scalar)")


@pytest.mark.parametrize("name", idioms.IDIOMS)
def test_an_idiom_gives_what_pytorch_does(name):
    with interpreting():
        torch.testing.assert_close(idioms.run(name, "cpu"), idioms.expected(name), rtol=0, atol=0)


@pytest.mark.card
@pytest.mark.parametrize("name", idioms.IDIOMS)
def test_an_idiom_gives_what_the_compiled_kernel_does(name, request):
    if name == "scaled_dot" and triton.__version__.startswith("3.6."):
        reason = "compiled for an H100, it loses the odd elements, and so differs from PyTorch too"
        request.applymarker(pytest.mark.xfail(reason=reason))
    with interpreting():
        interpreted = idioms.run(name, "cpu")
    torch.testing.assert_close(interpreted, idioms.run(name, "cuda"), rtol=0, atol=0)


@triton.jit
def transform(source, target, step: tl.constexpr, count: tl.constexpr, shift=0):
    at = tl.arange(0, count)
    tl.store(target + at, step(tl.load(source + at + shift)))


@triton.jit
def same(x):
    return x


def transformed(step, source, kind, shift=0, **options):
    target = torch.zeros(len(source), dtype=kind)
    with interpreting(**options):
        transform[(1,)](source, target, step, len(source), shift)
    return target.tolist()


@pytest.mark.parametrize(
    ("wraps", "kind", "wanted"),
    [
        (False, torch.uint8, [0, 255]),
        (True, torch.uint8, [253, 44]),
        (True, torch.uint32, [0, 300]),
    ],
)
def test_only_narrow_casts_wrap_and_only_on_request(wraps, kind, wanted):
    assert transformed(same, torch.tensor([-3.5, 300]), kind, wraps_casts=wraps) == wanted


def test_an_overread_names_its_tensor_program_and_line(monkeypatch):
    source = torch.arange(4.0)
    line = transform.fn.__code__.co_firstlineno + 3
    with pytest.raises(KernelFault) as fault:
        transformed(same, source, torch.float32, shift=2)
    assert str(fault.value) == (
        "program (0, 0, 0) of transform reads 4 bytes out of bounds: byte 16 of source, which has "
        f"16 bytes, at line {line}"
    )
    monkeypatch.setattr(memory, "is_guarded", False)
    assert transformed(same, source, torch.float32, shift=2) == [2, 3, 0, 0]


def test_a_stray_store_is_stopped_without_guards_too(monkeypatch):
    monkeypatch.setattr(memory, "is_guarded", False)
    with interpreting(), pytest.raises(KernelFault, match=r"writes 4 .* byte 8 of target"):
        transform[(1,)](torch.zeros(4), torch.zeros(2), same, 4)


@triton.jit
def changes_its_type(x):
    for _ in range(2):
        x = x.to(tl.float16)
    return x


@triton.jit
def in_ptx(x):
    return tl.inline_asm_elementwise("mov.b32 $0, $1;", "=r,r", [x], tl.float32, True, 1)


def test_what_the_compiler_refuses_is_the_kernels_fault():
    with pytest.raises(RejectedError, match=r"does not compile transform: .*[Ll]oop-carried"):
        transformed(changes_its_type, torch.zeros(2), torch.float32)
    with interpreting(), pytest.raises(RejectedError, match="num_wraps"):
        transform[(1,)](torch.zeros(2), torch.zeros(2), same, 2, num_wraps=4)


def test_what_the_compiler_accepts_is_never_the_kernels_fault(monkeypatch):
    with pytest.raises(UnsupportedError, match="lacks the assembly 'mov"):
        transformed(in_ptx, torch.zeros(2), torch.float32)
    monkeypatch.delattr(triton.runtime.interpreter.InterpreterBuilder, "create_addptr")
    with pytest.raises(UnsupportedError, match="the interpreter, at transform, cannot run it"):
        transformed(same, torch.zeros(2), torch.float32)


@triton.jit
def to_fp4(pairs):
    scale = tl.full(pairs.shape, 2.5, tl.float32)  # of which only the exponent counts
    text: tl.constexpr = "v_cvt_scalef32_pk_fp4_bf16 $0, $1, $2"
    return tl.inline_asm_elementwise(text, "=v,v,v", [pairs, scale], tl.uint32, True, 1) & 255


def test_the_conversion_of_gfx950_is_the_references():
    x = (torch.arange(-16, 16) * 0.75).bfloat16()
    q = fp4lab.quantize(x)
    assert q.scales.view(torch.uint8).item() == 128
    assert (
        transformed(to_fp4, x.view(torch.uint32), torch.uint8) == q.data.view(torch.uint8).tolist()
    )
    with pytest.raises(UndecidedError):
        transformed(to_fp4, (x * torch.nan).view(torch.uint32), torch.uint8)


@triton.jit
def add_twice(total):
    tl.atomic_add(total + tl.arange(0, 4) // 2, tl.full((4,), 1, tl.bfloat16))


def test_atomics_on_bf16_round_each_sum():
    total = torch.tensor([1.0, 256.0]).bfloat16()
    with interpreting():
        add_twice[(2,)](total)
    assert total.tolist() == [5, 256]


@triton.jit
def wait_for(flag):
    while tl.atomic_cas(flag, 1, 2) == 0:
        pass


def test_a_program_that_waits_for_another_is_given_up(monkeypatch):
    monkeypatch.setattr("fp4lab.submission._interpreter._bounds._MOST_ATOMICS", 9)
    with interpreting(), pytest.raises(UnsupportedError, match="wait for one another"):
        wait_for[(2,)](torch.zeros(1, dtype=torch.int32))


@triton.jit
def quantize_rows(x, codes, scales):
    row = tl.arange(0, 64)[:, None]
    packed, scale = aiter._mxfp4_quant_op(tl.load(x + row * 32 + tl.arange(0, 32)), 32, 64, 32)
    tl.store(codes + row * 16 + tl.arange(0, 16), packed)
    tl.store(scales + row, scale)


def test_aiters_quantizer_for_kernels_is_mx_even():
    steps = torch.randint(-28, 29, (64, 32), generator=torch.Generator().manual_seed(1))
    x = steps / 4 * 2.0 ** torch.arange(-130, 126, 4)[:, None]  # with every tie
    codes, scales = torch.zeros(64, 16, dtype=torch.uint8), torch.zeros(64, 1, dtype=torch.uint8)
    with interpreting():
        quantize_rows[(1,)](x, codes, scales)
    q = fp4lab.quantize(x, "mx-even")
    assert torch.equal(scales, q.scales.view(torch.uint8))
    assert torch.equal(codes, q.data.view(torch.uint8))


@triton.jit
def tile_of(pid):
    row, col = aiter.pid_grid(aiter.remap_xcd(pid, 6, 4), 3, 2, 2)
    return 10 * row + col


def test_aiters_other_kernels_order_tiles_and_add_splits():
    tiles = transformed(tile_of, torch.arange(8, dtype=torch.int32), torch.int32)
    assert tiles[:6] == [0, 1, 20, 21, 10, 11]
    parts, sums = torch.arange(45.0).view(3, 3, 5), torch.zeros(3, 5)
    with interpreting():
        aiter._gemm_afp4wfp4_reduce_kernel[2, 1](parts, sums, 3, 5, 15, 5, 1, 5, 1, 2, 8, 3, 4)
    assert torch.equal(sums, parts.sum(0))
