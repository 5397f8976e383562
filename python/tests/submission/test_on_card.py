import pytest
from submitting import HUMMING, TRITON, submit, variation, verdicts
from test_examples import SATURATING

pytestmark = pytest.mark.card

ONE = "--problem mxfp4-mm --target hopper --shape 32x2880x512 --data contest"
LAUNCH = "    multiply[grid]("


def test_the_triton_example_is_exact_and_timed_by_both_protocols(tmp_path):
    done = submit(tmp_path, TRITON, ONE + " --variant mxfp4-mm/hopper/auto")
    assert verdicts(done) == ["exact"] * 6, done.stdout
    assert all(0 < float(row["median_us"]) < 1000 for row in done.rows[2:])


def test_a_saturating_cast_is_diagnosed(tmp_path):
    done = submit(tmp_path, variation(tmp_path, TRITON, *SATURATING), ONE + " --only check")
    assert verdicts(done) == ["FAIL"] and "saturates on NVIDIA" in done.stdout


@pytest.mark.parametrize(
    "before",
    ["    with torch.cuda.stream(torch.cuda.default_stream()):\n    ", "    scales[0, 0].item()\n"],
    ids=["default stream", "waits"],
)
def test_one_that_no_graph_holds_is_timed_by_single_alone(tmp_path, before):
    done = submit(tmp_path, variation(tmp_path, TRITON, LAUNCH, before + LAUNCH), ONE)
    assert verdicts(done) == ["exact", "skipped", "exact"], done.stdout
    assert float(done.rows[2]["median_us"]) > 0


@pytest.mark.parametrize("problem", ["mxfp4-mm", "nvfp4-dual", "nvfp4-gemm"])
def test_humming_is_timed(tmp_path, problem):
    pytest.importorskip("humming")
    options = f"--problem {problem} --target hopper --shape 128x2112x512 --only bench"
    done = submit(tmp_path, HUMMING, options)
    assert [bool(row["median_us"]) for row in done.rows] == [True, True], done.stdout + done.stderr
