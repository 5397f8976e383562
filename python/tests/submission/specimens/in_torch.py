"""Plain PyTorch for every problem, which also asserts what the leaderboards' tuples promise."""

import torch
from task import TestSpec, input_t, output_t
from utils import make_match_reference

import fp4lab

VALUES = [0, 0.5, 1, 1.5, 2, 3, 4, 6, -0.0, -0.5, -1, -1.5, -2, -3, -4, -6]


def expand(codes, scales):
    assert codes.dtype == torch.float4_e2m1fn_x2 and codes.is_cuda
    pairs = codes.view(torch.uint8).long()
    table = torch.tensor(VALUES, dtype=torch.float64, device="cuda")
    values = table[torch.stack([pairs & 15, pairs >> 4], -1).flatten(1)]
    return values * scales.double().repeat_interleave(values.shape[1] // scales.shape[1], 1)


def indices(rows, columns):
    return torch.arange(rows).cuda()[:, None], torch.arange(columns).to("cuda:0")


def mxfp4(a, b, b_q, b_shuffle, b_scale_sh):
    n, k = b.shape
    assert a.dtype == b.dtype == torch.bfloat16 and b_scale_sh.dtype == torch.float8_e8m0fnu
    assert b_scale_sh.shape == (-(-n // 256) * 256, -(-k // 256) * 8)
    plain = b_shuffle.view(torch.uint8).view(n // 16, k // 32, 16, 16).transpose(1, 2)
    assert torch.equal(plain.reshape(n, -1), b_q.view(torch.uint8))
    r, c = indices(n, k // 32)
    tile = r // 32 * 32 * b_scale_sh.shape[1] + c // 8 * 256
    at = tile + c % 4 * 64 + r % 16 * 4 + c // 4 % 2 * 2 + r // 16 % 2
    weights = expand(b_q, b_scale_sh.view(torch.uint8).flatten()[at].view(b_scale_sh.dtype))
    assert make_match_reference(lambda data: data, rtol=0, atol=0)(weights, b)[0]
    rounded = fp4lab.dequantize(fp4lab.quantize(a.cpu(), "mx-even")).to(a.device)
    return (rounded.double() @ weights.T).float()


def nvfp4(*data):
    count, c = len(data) // 3, data[-1]
    assert c.dtype == torch.float16 and c.permute(2, 0, 1).is_contiguous()
    for batch in range(c.shape[2]):
        operands = []
        for codes, scales, tiled in (data[i:-1:count] for i in range(count)):
            assert codes.permute(2, 0, 1).is_contiguous() and scales.dtype == torch.float8_e4m3fn
            assert tiled.permute(5, 2, 4, 0, 1, 3).is_contiguous()
            r, j = indices(*scales.shape[:2])
            found = tiled.view(torch.uint8)[r % 32, r // 32 % 4, r // 128, j % 4, j // 4, batch]
            assert torch.equal(found, scales.view(torch.uint8)[:, :, batch])
            operands.append(expand(codes[:, :, batch], scales[:, :, batch]))
        sums = [operands[0] @ b.T for b in operands[1:]]
        c[:, :, batch] = sums[0] if count == 2 else torch.nn.functional.silu(sums[0]) * sums[1]
    torch.cuda.synchronize()
    return c


def custom_kernel(data: input_t) -> output_t:
    assert ("l" in TestSpec.__annotations__) == (len(data) > 5)
    return mxfp4(*data) if len(data) == 5 else nvfp4(*data)
