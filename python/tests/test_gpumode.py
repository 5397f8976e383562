import numpy as np
import pytest
import torch
from support import assert_product, bf16, golden, normal, scattered

import fp4lab
from fp4lab.gpumode import amd_mxfp4_mm, nvfp4_dual_gemm, nvfp4_gemm

KERNELS = {1: nvfp4_gemm.custom_kernel, 2: nvfp4_dual_gemm.custom_kernel}


def nvfp4_tuple(m, n, k, batches, products, device):
    """As the contest lays it out, with NaN in the padding; and the operands, batch first."""
    operands = [
        fp4lab.quantize(normal(batches, rows, k, seed=seed, device=device), "nv-torchao")
        for seed, rows in enumerate([m] + [n] * products)
    ]
    data = [q.data.permute(1, 2, 0) for q in operands]
    scales = [q.scales.permute(1, 2, 0) for q in operands]
    blocked = [fp4lab.to_layout(plain, "blocked", padding=0x7F) for plain in scales]
    views = [b.view(batches, -1, k // 64, 32, 4, 4).permute(3, 4, 1, 5, 2, 0) for b in blocked]
    c = torch.full((batches, m, n), np.nan, dtype=torch.float16, device=device).permute(1, 2, 0)
    return (*data, *scales, *views, c), operands


def assert_batches(c, operands):
    for i in range(c.shape[2]):
        assert_product(c[..., i], *((q.data[i], q.scales[i]) for q in operands))


def from_golden(name, dtype, device):
    return torch.from_numpy(golden(name)).to(device).view(dtype)


def test_amd_mxfp4_mm_takes_aiters_own_tensors(device):
    a = bf16(golden("gemm-mx-gpumode/a")).to(device)
    b_q = from_golden("gemm-mx-gpumode/b.data", torch.float4_e2m1fn_x2, device)
    b_shuffle = from_golden("gemm-mx-gpumode/b.aiter-weight", torch.float4_e2m1fn_x2, device)
    b_scale_sh = from_golden("gemm-mx-gpumode/b.aiter-scales", torch.float8_e8m0fnu, device)
    data = (a, a.new_empty(b_q.shape[0], a.shape[1]), b_q, b_shuffle, b_scale_sh)
    c, again = amd_mxfp4_mm.custom_kernel(data), amd_mxfp4_mm.custom_kernel(data)
    assert torch.equal(c.cpu(), bf16(golden("gemm-mx-gpumode/c")))
    assert c.data_ptr() != again.data_ptr()


@pytest.mark.parametrize(("m", "n", "k"), [(1, 16, 64), (5, 80, 2880), (33, 272, 512)])
def test_amd_mxfp4_mm_ignores_the_padding_of_the_scales(device, m, n, k):
    a, b = normal(m, k, device=device), normal(n, k, seed=1, device=device)
    q = fp4lab.quantize(b)
    b_shuffle = fp4lab.to_layout(q.data, "aiter-weight")
    b_scale_sh = fp4lab.to_layout(q.scales, "aiter-scales", padding=255)
    fp4lab.assert_exact(amd_mxfp4_mm.custom_kernel((a, b, q.data, b_shuffle, b_scale_sh)), a, q)


def test_nvfp4_dual_gemm_takes_the_contests_own_tensors(device):
    def load(part, dtype):
        names = (f"gemm-nv-dual-gpumode/{name}.{part}" for name in ("a", "b", "b2"))
        return [from_golden(name, dtype, device) for name in names]

    data, scales = load("data", torch.float4_e2m1fn_x2), load("scales", torch.float8_e4m3fn)
    c = torch.zeros(len(data[0]), len(data[1]), 1, dtype=torch.float16, device=device)
    plain = (tensor[..., None] for tensor in data + scales)
    nvfp4_dual_gemm.custom_kernel((*plain, *load("gpumode-6d", torch.float8_e4m3fn), c))
    assert_product(c, *zip(data, scales, strict=True))


@pytest.mark.parametrize("products", [1, 2])
@pytest.mark.parametrize("shape", [(128, 256, 256, 1), (130, 48, 192, 3)])
def test_nvfp4_kernels_fill_c_whatever_the_strides(device, shape, products):
    data, operands = nvfp4_tuple(*shape, products, device)
    elsewhere = tuple(scattered(tensor) for tensor in data)
    for given in (data, elsewhere):
        assert KERNELS[products](given) is given[-1]
        assert_batches(given[-1], operands)


@pytest.mark.card
def test_plain_scales_may_be_on_the_host():
    (a, b, sfa, sfb, *rest), operands = nvfp4_tuple(128, 128, 256, 1, 1, "cuda")
    assert_batches(nvfp4_gemm.custom_kernel((a, b, sfa.cpu(), sfb.cpu(), *rest)), operands)


@pytest.mark.parametrize(
    ("index", "spoil", "words"),
    [
        (0, lambda a: a[..., 0], r"a is \[5, 32\], but must be \[M, K/2, L\]"),
        (2, lambda b2: b2[:8], r"b2 is \[8, 32, 2\], but must be \[16, 32, 2\]"),
        (7, lambda view: view[..., :1], r"sfb1_6d is \[32, 4, 1, 4, 1, 1\]"),
        (9, lambda c: c.float(), "c must be float16"),
    ],
)
def test_a_wrong_member_is_named(index, spoil, words):
    data = list(nvfp4_tuple(5, 16, 64, 2, 2, "cpu")[0])
    data[index] = spoil(data[index])
    with pytest.raises(RuntimeError, match=words):
        nvfp4_dual_gemm.custom_kernel(tuple(data))
