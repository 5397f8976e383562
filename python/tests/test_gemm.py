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
