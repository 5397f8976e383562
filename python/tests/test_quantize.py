import subprocess
import sys

import numpy as np
import pytest
import torch
from support import as_bytes, bf16, golden, normal, scattered

import fp4lab

E2M1 = np.array([0, 0.5, 1, 1.5, 2, 3, 4, 6, -0.0, -0.5, -1, -1.5, -2, -3, -4, -6])


@pytest.mark.parametrize("recipe", fp4lab.RECIPES)
@pytest.mark.parametrize("kind", ["bits", "tensor", "f32"])
def test_every_recipe_gives_the_golden_bytes(recipe, kind):
    folder = "gauss-bf16"
    x = golden(f"{folder}/input")
    q = fp4lab.quantize(
        {"bits": x, "tensor": bf16(x), "f32": bf16(x).float().numpy()}[kind], recipe
    )
    read = as_bytes if kind == "tensor" else np.asarray
    assert np.array_equal(read(q.data), golden(f"{folder}/{recipe}.data"))
    assert np.array_equal(read(q.scales), golden(f"{folder}/{recipe}.scales"))
    divides = recipe in ("nv-vllm", "nv-llmcompressor")
    assert (q.format, q.shape, q.divides) == (f"{recipe[:2]}fp4", x.shape, divides)
    if recipe.startswith("mx") or recipe == "nv-torchao":
        assert q.tensor_scale is None
    else:
        assert q.tensor_scale == golden(f"{folder}/{recipe}.{'divisor' if q.divides else 'global'}")


def test_tensors_get_the_narrow_dtypes():
    mx, nv = fp4lab.quantize(normal(2, 64)), fp4lab.quantize(normal(2, 64), "nv-torchao")
    assert mx.data.dtype == nv.data.dtype == torch.float4_e2m1fn_x2
    assert (mx.scales.dtype, nv.scales.dtype) == (torch.float8_e8m0fnu, torch.float8_e4m3fn)


@pytest.mark.parametrize(
    "disguise",
    [
        scattered,
        lambda x: x.half(),
        lambda x: x.double(),
        lambda x: torch.nn.Parameter(x),
        lambda x: torch.complex(x.float(), -x.float()).conj().imag,
        lambda x: np.asfortranarray(x.float().numpy()),
        lambda x: x.float().numpy()[::-1, :, ::-1].copy()[::-1, :, ::-1],
        lambda x: x.float().numpy().astype(">f4"),
        lambda x: x.float().numpy().astype(pytest.importorskip("ml_dtypes").bfloat16),
    ],
)
def test_strides_and_types_do_not_change_the_result(disguise):
    x = (normal(3, 5, 64) * 64).round() / 64
    q = fp4lab.quantize(disguise(x))
    assert q.shape == (3, 5, 64)
    assert fp4lab.compare(fp4lab.quantize(x), q)


def test_dequantizing_multiplies_code_scale_and_tensor_scale():
    q = fp4lab.quantize(normal(4, 64), "nv-modelopt", tensor_scale=2**-7)
    data = as_bytes(q.data)
    codes = np.stack([data & 15, data >> 4], -1).reshape(4, 64)
    expected = E2M1[codes] * q.scales.float().numpy().repeat(16, 1) * 2**-7
    values = fp4lab.dequantize((scattered(q.data), scattered(q.scales), torch.tensor(2**-7)))
    assert values.dtype == torch.float32
    assert np.array_equal(values.numpy(), expected)
    assert torch.equal(fp4lab.dequantize(q, torch.bfloat16), values.bfloat16())
    plain = fp4lab.Quantized(data, as_bytes(q.scales), 2**7, divides=True)
    assert np.array_equal(fp4lab.dequantize(plain, "bf16"), values.bfloat16().float().numpy())


@pytest.mark.parametrize("wrap", [np.array, torch.tensor])
def test_a_tensor_scale_may_be_an_array_of_one(wrap):
    x, scale = normal(4, 64), wrap([2.0**-7])
    q = fp4lab.quantize(x, "nv-modelopt", tensor_scale=scale)
    assert q.tensor_scale == 2**-7
    assert torch.equal(fp4lab.dequantize((q.data, q.scales, scale)), fp4lab.dequantize(q))
    assert torch.equal(fp4lab.gemm(q, (q.data, q.scales, scale)), fp4lab.gemm(q, q))


def test_gpt_oss_blocks_are_taken_as_they_are():
    q = fp4lab.quantize(normal(3, 4, 64))
    blocks = q.data.view(torch.uint8).reshape(3, 4, 2, 16)
    assert torch.equal(fp4lab.dequantize((blocks, q.scales)), fp4lab.dequantize(q))


@pytest.mark.parametrize("scales", [[1, 2, 4], [[1, 2], [4, 8], [16, 32]]])
def test_a_stack_has_tensor_scales_by_matrix_or_by_band(scales):
    q, scales = fp4lab.quantize(normal(3, 4, 64), "nv-torchao"), torch.tensor(scales).float()
    by_row = scales.reshape(3, -1).repeat_interleave(12 // scales.numel(), 1)[..., None]
    stack = fp4lab.Quantized(q.data, q.scales, scales, divides=True)
    assert torch.equal(fp4lab.dequantize(stack), fp4lab.dequantize(q) / by_row)
    with pytest.raises(ValueError, match="one for each matrix"):
        fp4lab.dequantize((q.data, q.scales, scales[:2]))


def test_no_rows_give_no_rows():
    assert fp4lab.dequantize(fp4lab.quantize(torch.zeros(0, 64))).shape == (0, 64)


BYTES = np.zeros((2, 32), np.uint8)


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: fp4lab.quantize([1.0] * 32), TypeError, "x is a list"),
        (lambda: fp4lab.quantize(np.arange(32)), TypeError, "x is int64"),
        (lambda: fp4lab.quantize(np.ones(48)), ValueError, "K is 48, but must be a multiple of 32"),
        (lambda: fp4lab.quantize(np.ones(())), ValueError, "K is 1"),
        (lambda: fp4lab.quantize(np.ones((2, 0))), ValueError, "K is 0"),
        (lambda: fp4lab.quantize(np.ones(32), "mx-odd"), ValueError, "mx-odd"),
        (lambda: fp4lab.quantize(np.ones(32), tensor_scale=2), ValueError, "one level"),
        (lambda: fp4lab.quantize(np.full(32, np.nan), "nv-vllm"), ValueError, "holds NaN"),
        (lambda: fp4lab.dequantize(BYTES), TypeError, "not a Quantized"),
        (lambda: fp4lab.dequantize((BYTES, BYTES[:1, :2])), ValueError, r"scales are \[1, 2\]"),
        (lambda: fp4lab.dequantize((BYTES, BYTES[:, :2]), "int8"), ValueError, "not int8"),
        (lambda: fp4lab.dequantize((BYTES, BYTES[:, :2], np.inf)), ValueError, "must be finite"),
        (lambda: fp4lab.Quantized(BYTES, np.ones((2, 2))), TypeError, "not float64"),
        (
            lambda: fp4lab.Quantized(BYTES, torch.ones(2, 2).to(torch.float8_e4m3fn)),
            TypeError,
            "scales are float8_e8m0fnu, not float8_e4m3fn",
        ),
    ],
)
def test_bad_input_is_named(call, error, words):
    with pytest.raises(error, match=words):
        call()


def test_numpy_users_do_not_load_pytorch():
    script = (
        "import sys, numpy, fp4lab; x = numpy.ones((1, 32)); "
        "assert fp4lab.gemm(x, x) == 32 and 'torch' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
