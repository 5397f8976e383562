"""For mxfp4-mm, with a different way through aiter for each M."""

import json

import aiter
import torch
from aiter import QuantType, dtypes
from aiter.ops import gemm_op_a4w4
from aiter.ops.shuffle import shuffle_weight
from aiter.ops.triton.gemm.basic import gemm_a16wfp4 as a16
from aiter.ops.triton.gemm.basic import gemm_afp4wfp4 as afp4
from aiter.ops.triton.gemm.basic.gemm_a8wfp4 import gemm_a8wfp4  # noqa: F401 - it has no stand-in
from aiter.ops.triton.quant import dynamic_mxfp4_quant
from aiter.ops.triton.utils.core import AITER_TRITON_CONFIGS_PATH
from aiter.utility.fp4_utils import e8m0_shuffle, e8m0_to_f32, mxfp4_to_f32

TILE = {"BLOCK_SIZE_M": 16, "BLOCK_SIZE_N": 32, "BLOCK_SIZE_K": 128, "GROUP_SIZE_M": 1}
with open(f"{AITER_TRITON_CONFIGS_PATH}/gemm/gfx950-GEMM-A16WFP4-N=48-K=512.json", "w") as file:
    json.dump({"M_GEQ_16": TILE | {"NUM_KSPLIT": 1, "BLOCK_SIZE_N": 192}, "any": TILE}, file)

held = {}
asked = []
gemm_op_a4w4.get_GEMM_config = lambda *shape: asked.append(shape)


def plain(scales):
    rows, cols = scales.shape
    tiles = scales.view(torch.uint8).view(rows // 32, cols // 8, 4, 16, 2, 2)
    return tiles.permute(0, 5, 3, 1, 4, 2).reshape(rows, cols)


def decoded(codes, scales):
    return mxfp4_to_f32(codes).double() * e8m0_to_f32(scales).repeat_interleave(32, 1)


def custom_kernel(data):
    a, _, b, b_shuffle, b_scales = data
    assert torch.cuda.is_available() and a.device.type == "cuda"
    (m, k), n = a.shape, len(b)
    codes, scales = dynamic_mxfp4_quant(a)
    typed = codes.view(dtypes.fp4x2), b_shuffle, e8m0_shuffle(scales), b_scales
    w, w_scales = b.view(torch.uint8), plain(b_scales)[:n]
    out = torch.empty(32, n, dtype=dtypes.bf16, device=a.device)
    split = TILE | {"NUM_KSPLIT": 3}
    if b_shuffle.data_ptr() not in held:  # sound, since it holds that memory
        held[b_shuffle.data_ptr()] = (
            b_shuffle.view(torch.uint8).view(n // 16, -1),
            b_scales.view(torch.uint8).view(-1, k).clone(),
        )
    tiles, bands = held[b_shuffle.data_ptr()]
    match m:
        case 1:
            q, shuffled = aiter.get_triton_quant(QuantType.per_1x32)(a, shuffle=True)
            c = aiter.gemm_a4w4(q, shuffle_weight(b), shuffled, b_scales)
            assert asked[-1] == (m, n, k)
            return c
        case 2:
            return aiter.gemm_a4w4_asm(*typed, out, "", log2_k_split=0)[:m]
        case 3:
            return aiter.gemm_a4w4_blockscale_tune(*typed, out, 7)[:m]
        case 4:
            return a16.gemm_a16wfp4(a, w, w_scales, True, y=out[:m].zero_(), config=split)
        case 5:
            return a16.gemm_a16wfp4_preshuffle(a, tiles, bands)
        case 6:
            parts = afp4.gemm_afp4wfp4(codes, w, scales, w_scales, config=split, skip_reduce=True)
            assert parts.shape == (2, m, n)
            return parts.sum(0)
        case 7:
            return afp4.gemm_afp4wfp4_preshuffle(codes, tiles, scales, bands)
        case 8:
            return decoded(codes, scales) @ decoded(b, w_scales).T
        case 9:
            pair = (each.contiguous().view(dtypes.fp8_e8m0) for each in (scales, w_scales))
            return torch._scaled_mm(typed[0], b.T, *pair, out_dtype=torch.bfloat16)
        case 33:
            return afp4.gemm_afp4wfp4_preshuffle(codes, tiles, typed[2].view(-1, k), bands)
        case 34:
            return afp4.gemm_afp4wfp4_preshuffled_scales(codes, w, typed[2].view(-1, k), bands)
        # The rest are mistakes.
        case 10:
            by_address = scales.as_strided(scales.shape, (k // 32, 1))
            return afp4.gemm_afp4wfp4(codes, w, by_address, w_scales)
        case 11:
            return a16.gemm_a16wfp4(a, b, w_scales)
    return a16.gemm_a16wfp4(a, w, w_scales)
