from pathlib import Path

import numpy as np
import torch

import fp4lab

ROOT = Path(__file__).resolve().parents[2]


def golden(name):
    return np.load(ROOT / "tests" / "golden" / f"{name}.npy")


def golden_operand(name):
    return fp4lab.Quantized(golden(f"{name}.data"), golden(f"{name}.scales"))


def bf16(bits):
    return torch.from_numpy(bits.view(np.int16)).view(torch.bfloat16)


def normal(*shape, seed=0, device="cpu"):
    generator = torch.Generator().manual_seed(seed)
    return torch.randn(shape, generator=generator).bfloat16().to(device)


def as_bytes(tensor):
    return tensor.view(torch.uint8).cpu().numpy()


def scattered(tensor):
    """The same elements with their dimensions reversed in memory, and gaps between them."""
    bits = tensor.view(getattr(torch, f"int{8 * tensor.element_size()}"))
    order = tuple(reversed(range(bits.dim())))
    room = bits.new_zeros((*bits.permute(order).shape, 2))
    return room[..., 1].permute(order).copy_(bits).view(tensor.dtype)


def assert_product(c, *operands):
    """A card sums NVFP4 products in f32, which rounds."""
    fp4lab.assert_exact(c, *operands, any_order=not c.is_cpu)


def assert_close_to_exact(got, exact, mass):
    """Rounded to bf16 from `exact` on the CPU. A card sums in f32, which loses some of `mass`."""
    half_ulp = torch.ldexp(torch.ones_like(exact), exact.frexp().exponent - 9)
    slack = mass * (2.0**-45 if got.is_cpu else 2.0**-19)
    assert got.shape == exact.shape
    assert ((got.cpu().double() - exact).abs() <= half_ulp + 2 * slack).all()
