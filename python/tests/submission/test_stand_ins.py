import os
from importlib.util import find_spec

import pytest
import torch
from submitting import SPECIMENS, submit, verdicts

import fp4lab
from fp4lab._library import library
from fp4lab.submission import _loading
from fp4lab.submission._stand_ins import _scaled_mm

WITH_AITER, WITH_HIP = SPECIMENS / "with_aiter.py", SPECIMENS / "with_hip.py"

without_aiter = pytest.mark.skipif(find_spec("aiter") is not None, reason="aiter is installed")


def shapes(sizes, rest):
    return " --shape " + ",".join(f"{m}x{rest}" for m in sizes)


@without_aiter
def test_each_way_through_aiter_is_right_and_each_mistake_shows(tmp_path):
    options = "--problem mxfp4-mm --target interpreter --data contest,narrow"
    right = [*range(1, 10), 33, 34]
    done = submit(
        tmp_path, WITH_AITER, options + shapes([*right, 10, 11, 16], "48x512"), TMPDIR=str(tmp_path)
    )
    assert verdicts(done) == ["exact"] * 2 * len(right) + ["FAIL"] * 6, done.stdout
    notes = {(int(row["m"]), row["data"]): row["note"] for row in done.rows}
    assert notes[2, "narrow"] == "stand-ins: dynamic_mxfp4_quant, e8m0_shuffle, gemm_a4w4_asm"
    assert "w is torch.float4_e2m1fn_x2, which Triton lacks" in notes[11, "contest"]
    assert notes[11, "narrow"] == "as above, on 11x48x512"
    assert done.stdout.count("BLOCK_SIZE_N is 192, not a power of 2") == 1
    assert os.listdir(tmp_path) == ["rows.csv"]


@without_aiter
@pytest.mark.card
def test_on_a_card_stand_ins_are_checked_and_not_timed(tmp_path):
    options = "--problem mxfp4-mm --target hopper --data contest" + shapes([2, 9], "48x512")
    assert verdicts(submit(tmp_path, WITH_AITER, options)) == ["exact"] * 2 + ["skipped"] * 4


@pytest.mark.card
def test_hip_beside_an_nvidia_card_is_sent_to_the_model(tmp_path):
    done = submit(tmp_path, WITH_HIP, "--target hopper")
    assert done.returncode == 2 and "--target interpreter" in done.stderr


def test_scaled_mm_takes_nvfp4_scales_as_cublas_does(monkeypatch):
    monkeypatch.setattr(torch, "_scaled_mm", torch._scaled_mm)
    _scaled_mm.install(is_for_amd=False)
    values = torch.randn(2, 144, 96, generator=torch.Generator().manual_seed(1))
    a, b = (fp4lab.quantize(each, "nv-torchao") for each in values)
    scales = [fp4lab.to_layout(q.scales, "blocked") for q in (a, b)]
    c = torch._scaled_mm(a.data, b.data.T, *scales, bias=None, out_dtype=torch.float32)
    assert torch.equal(c, fp4lab.gemm(a, b, out_type="f32"))
    with pytest.raises(RuntimeError, match="scale_a has 864 elements, not 2048"):
        torch._scaled_mm(a.data, b.data.T, a.scales, b.scales, out_dtype=torch.float32)


@pytest.mark.skipif(not hasattr(library, "fp4_wave_open_borrower"), reason="built without g++")
def test_hip_runs_on_the_wavefront_model(tmp_path):
    options = "--target interpreter --data contest"
    done = submit(tmp_path, WITH_HIP, options + shapes(range(1, 6), "16x128"))
    assert verdicts(done) == ["exact", "FAIL", "skipped", "FAIL", "FAIL"], done.stdout
    assert "with_hip.py --problem mxfp4-mm" in done.stdout
    line = WITH_HIP.read_text().partition("// the overread")[0].count("\n") + 1
    for row, words in zip(
        done.rows,
        [
            "stand-ins: the wavefront model",
            f"byte 1024 of B_q, which has 1024 bytes, at with_hip.py:{line}; the leaderboard",
            "whose result is unconfirmed",
            "M is 4",
            "expected scalar type uint8 but found float8_e8m0fnu",
        ],
        strict=True,
    ):
        assert words in row["note"]


@pytest.mark.parametrize(
    ("text", "is_for_amd"),
    [
        ("\ufeff#!POPCORN gpu MI355X\r\n", True),
        ("def f():\n    import torch, aiter\n", True),
        ("#!POPCORN leaderboard nvfp4_gemm\nimport waiter  # faster than aiter\n", False),
    ],
)
def test_a_file_may_say_that_its_casts_wrap(tmp_path, text, is_for_amd):
    (tmp_path / "mine.py").write_text(text, encoding="utf-8")
    assert _loading.says_it_is_for_amd(tmp_path / "mine.py") == is_for_amd
