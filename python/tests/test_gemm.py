import signal
import threading
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from support import bf16, golden, golden_operand, normal

import fp4lab


@pytest.mark.parametrize("case", ["mx-cancel", "mx-wide", "nv-cancel", "nv-wide"])
def test_products_are_the_golden_ones(case):
    a, b = golden_operand(f"gemm-{case}/a"), golden_operand(f"gemm-{case}/b")
    c = golden(f"gemm-{case}/c")
    expected = bf16(c).float().numpy() if case.startswith("mx") else c
    assert fp4lab.gemm(a, b).dtype == expected.dtype
    assert np.array_equal(fp4lab.gemm(a, b), expected, equal_nan=True)
    wide = fp4lab.gemm(a, b, out_type=np.float32)
    assert np.array_equal(wide, golden(f"gemm-{case}/c-f32"), equal_nan=True)


def test_a_float_operand_is_quantized():
    c = fp4lab.gemm(bf16(golden("gemm-mx-gpumode/a")), golden_operand("gemm-mx-gpumode/b"))
    assert torch.equal(c, bf16(golden("gemm-mx-gpumode/c")))


def test_a_second_b_gates():
    operands = [golden_operand(f"gemm-nv-dual-gpumode/{name}") for name in ("a", "b", "b2")]
    assert np.array_equal(fp4lab.gemm(*operands), golden("gemm-nv-dual-gpumode/c"))


def test_the_hopper_model_gives_what_a_card_gave():
    a, b = golden_operand("hopper-mx-wide/a"), golden_operand("hopper-mx-wide/b")
    card = golden("hopper-mx-wide/c")
    assert np.array_equal(fp4lab.gemm(a, b, out_type="f32", model="hopper"), card)
    for other in ("exact", "blackwell"):
        assert not np.array_equal(fp4lab.gemm(a, b, out_type="f32", model=other), card)


def test_bad_input_is_named():
    x, nv = normal(2, 64), fp4lab.quantize(normal(2, 64), "nv-torchao")
    with pytest.raises(ValueError, match="K is 64 in A, but 32 in B"):
        fp4lab.gemm(x, x[:, :32])
    with pytest.raises(ValueError, match="b is nvfp4, so a needs an nvfp4 recipe"):
        fp4lab.gemm(x, nv)
    with pytest.raises(ValueError, match="A is mxfp4, but B is nvfp4"):
        fp4lab.gemm(fp4lab.quantize(x), nv)
    with pytest.raises(ValueError, match=r"a is \[1, 2, 64\], not a matrix"):
        fp4lab.gemm(x[None], x)
    with pytest.raises(TypeError, match="with its scales"):
        fp4lab.gemm(x, nv.data)
    with pytest.raises(ValueError, match="'volta'"):
        fp4lab.gemm(x, x, model="volta")


@pytest.mark.parametrize("kind", [torch.bfloat16, torch.float16, torch.float32])
def test_the_recipe_none_leaves_a_as_it_is(kind):
    a, bias = normal(5, 48).to(kind), normal(6, seed=2)
    plain = fp4lab.quantize(normal(6, 48, seed=1), "nv-torchao")
    scales = torch.tensor([0.25, 4, 2])
    b = fp4lab.Quantized(plain.data, plain.scales, scales, divides=True)
    sums = a.double() @ fp4lab.dequantize(plain).double().T / scales.repeat_interleave(2) + bias
    assert torch.equal(fp4lab.gemm(a, b, recipe="none", bias=bias, out_type="f32"), sums.float())
    assert fp4lab.gemm(a[:0], b, recipe="none").shape == (0, 6)
    assert fp4lab.gemm(a, b, recipe="none").dtype == torch.bfloat16
    with pytest.raises(ValueError, match="a Quantized as b"):
        fp4lab.gemm(a, a, recipe="none")
    with pytest.raises(ValueError, match="vector of N = 6"):
        fp4lab.gemm(a, b, recipe="none", bias=bias[1:])


def test_flush_to_zero_changes_nothing():
    x = normal(4, 64).float() * 1e-38
    usual = fp4lab.dequantize(fp4lab.quantize(x))
    torch.set_flush_denormal(True)
    try:
        flushed = fp4lab.dequantize(fp4lab.quantize(x))
    finally:
        torch.set_flush_denormal(False)
    assert usual.any()
    assert torch.equal(flushed, usual)


def test_ctrl_c_does_not_wait_for_the_c_call(monkeypatch):
    """The stand-in for a long call ends only after the interrupt has been raised."""
    raised = threading.Event()

    def long_call(*_):
        assert threading.current_thread() is not threading.main_thread()
        signal.raise_signal(signal.SIGINT)
        raised.wait(60)

    monkeypatch.setattr(fp4lab._product, "_gemm", long_call)
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            fp4lab.gemm(normal(2, 64), normal(2, 64))
    finally:
        signal.signal(signal.SIGINT, previous)
        raised.set()


def test_long_work_says_that_it_goes_on(monkeypatch):
    """The stand-in for a long call ends only after something has been said."""
    said, heard = [], threading.Event()

    def write(text):
        said.append(text)
        heard.set()

    monkeypatch.setattr(fp4lab._library, "QUIET_SECONDS", 0)
    monkeypatch.setattr(fp4lab._product, "_gemm", lambda *_: heard.wait(60))
    monkeypatch.setattr("sys.stderr", SimpleNamespace(write=write))
    fp4lab.gemm(normal(2, 64), normal(2, 64))
    assert said[0].startswith("fp4lab: still working after ")
