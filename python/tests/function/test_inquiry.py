"""What check learns from more calls of a function: its order of summation, and faults in pairs."""

import runpy

import pytest
import torch
from support import ROOT

import fp4lab
from fp4lab import Quantized, check, dequantize


def in_parts(parts, a, b):
    """Each part of K on the model of Hopper's tensor cores, and then their sum in f32."""
    a = a if isinstance(a, Quantized) else fp4lab.quantize(a, "mx-even")
    x, total = dequantize((a.data, a.scales), "bf16"), 0
    pieces = (t.view(torch.uint8).chunk(parts, -1) for t in (b.data, b.scales))
    for piece, data, scales in zip(x.chunk(parts, -1), *pieces, strict=True):
        total += fp4lab.gemm(piece, (data, scales), recipe="none", out_type="f32", model="hopper")
    return total * (b.tensor_scale or 1) * (a.tensor_scale or 1)


@pytest.mark.parametrize("problem", ["mxfp4-mm", "nvfp4-gemm"])
def test_an_order_that_predicts_every_bit_gives_the_verdict_model(problem):
    result = check(
        lambda a, b: in_parts(4, a, b), problem, "32x256x1024", data="wide", device="cpu"
    )
    assert [(row.verdict, row.note) for row in result.rows] == [
        ("model", "K in 4 parts of 256, added in f32")
    ]


def one_sum(a, b):
    whole = fp4lab.gemm(a, (b.data, b.scales), recipe="none", out_type="f32", model="hopper")
    return whole * b.tensor_scale


def test_the_order_serves_every_kind_of_data():
    result = check(one_sum, "nvfp4-w4a16", "32x256x1024", device="cpu")
    inexact = [row for row in result.rows if row.verdict != "exact"]
    assert {(row.verdict, row.note) for row in inexact} == {("model", "K in one f32 sum")}
    assert {row.data for row in inexact} > {"wide"}


def test_an_order_outside_the_family_stays_bounded():
    def backwards(a, b):
        blocks = (t.view(torch.uint8).unflatten(1, (4, -1)) for t in (b.data, b.scales))
        turned = Quantized(*(t.flip(1).flatten(1) for t in blocks), b.tensor_scale)
        return one_sum(a.unflatten(1, (4, -1)).flip(1).flatten(1), turned)

    (row,) = check(backwards, "nvfp4-w4a16", "8x64x1024", data="wide", device="cpu").rows
    assert (row.verdict, row.note) == ("bounded", "")


def misread(b):
    """With its nibbles swapped, and each block's scale from the one before."""
    codes = b.data.view(torch.uint8)
    return Quantized(codes << 4 | codes >> 4, b.scales.view(torch.uint8).roll(1, 1), b.tensor_scale)


@pytest.mark.parametrize("problem", ["mxfp4-w4a16", "nvfp4-w4a16", "mxfp4-mm", "nvfp4-gemm"])
def test_two_faults_at_once_are_both_named(problem):
    recipe = "none" if problem.endswith("w4a16") else None
    kinds = ["outliers", "wide"]
    result = check(
        lambda a, b: fp4lab.gemm(a, misread(b), recipe=recipe),
        *(problem, "16x32x256"),
        data=kinds,
        device="cpu",
    )
    assert [row.cause for row in result.rows] == ["nibble-order, scale-layout"] * 2
    assert "swapped" in str(result) and "scales come from other places" in str(result)


def test_the_kernel_authors_path_prints_what_the_manual_shows(capsys):
    pytest.importorskip("triton")
    assert runpy.run_path(str(ROOT / "examples" / "triton_weight_only.py"))["main"]() == 0
    printed = capsys.readouterr().out
    page = (ROOT / "docs" / "checking.md").read_text(encoding="utf-8")
    shown = page.partition("```text\n")[2].partition("```")[0].splitlines()
    assert "cause: nibble-order" in shown
    assert [line for line in shown if line not in printed] == []
