import pytest
from submitting import HUMMING, SPECIMENS, TRITON, python, submit, variation, verdicts

pytest.importorskip("triton")

INTERPRETED = "--problem mxfp4-mm --target interpreter"
STAND_IN = [SPECIMENS / "stand_in"]
# Without the floor, the compiler would drop both casts.
SATURATING = "(exponent + 127).to(tl.uint8)", "tl.floor(exponent + 0.5).to(tl.uint8) + 127"


def test_the_triton_example_is_right_on_every_kind_of_data(tmp_path):
    done = submit(tmp_path, TRITON, INTERPRETED + " --shape 4x192x512,33x48x64,17x16x320")
    assert done.returncode == 0 and len(done.rows) == 15, done.stdout + done.stderr
    assert all(row["verdict"] == "exact" for row in done.rows if row["data"] != "wide")
    assert {(row["device"], row["median_us"]) for row in done.rows} == {("Triton interpreter", "")}


def test_a_copy_whose_scale_cast_saturates_is_diagnosed(tmp_path):
    copy = variation(tmp_path, TRITON, *SATURATING)
    options = INTERPRETED + " --shape 4x192x512 --data contest"
    done = submit(tmp_path, copy, options)
    assert done.returncode == 1 and done.rows[0]["note"].endswith("cause: scale-rule")
    assert "wraps on gfx950 but saturates on NVIDIA" in done.stdout
    assert "unless it is run on an MI355X" in done.stdout.splitlines()[-1]
    assert verdicts(submit(tmp_path, copy, options + " --wrap-casts")) == ["exact"]


def test_an_overread_is_named_and_leaves_the_leaderboards_answer_open(tmp_path):
    copy = variation(tmp_path, TRITON, "tl.minimum(weight, n - 1)", "weight")
    options = INTERPRETED + " --shape 4x48x512 --data contest"
    done = submit(tmp_path, copy, options)
    assert verdicts(done) == ["FAIL"] and "byte 12288 of B_q, which has 12288" in done.stdout
    assert "unknown" in done.stdout.splitlines()[-1]
    assert "the leaderboard itself would not notice" in done.stdout.splitlines()[-1]
    assert verdicts(submit(tmp_path, copy, options + " --no-guards")) == ["exact"]


def test_the_examples_kernels_compile_for_hopper(tmp_path):
    script = SPECIMENS / "compile.py"
    done = python(tmp_path, script, HUMMING, paths=STAND_IN, TRITON_CACHE_DIR=str(tmp_path))
    assert done.stdout.count(" True ") == 5 and "multiply True True" in done.stdout, done.stderr


@pytest.mark.parametrize("problem", ["mxfp4-mm", "nvfp4-gemm"])
def test_the_humming_peer_is_right_around_a_stand_in_for_humming(tmp_path, problem):
    options = f"--problem {problem} --target cpu --shape 5x272x64 --data narrow"
    assert verdicts(submit(tmp_path, HUMMING, options, paths=STAND_IN)) == ["exact"] * 3


def test_products_narrowed_before_the_gate_fail_and_are_still_timed(tmp_path):
    options = "--problem nvfp4-dual --target cpu --shape 8x272x512 --data narrow"
    done = submit(tmp_path, HUMMING, options, paths=STAND_IN)
    assert verdicts(done) == ["FAIL"] * 3 and "cause: narrow-partials" in done.rows[0]["note"]
    assert all(float(row["median_us"]) > 0 for row in done.rows[1:])
