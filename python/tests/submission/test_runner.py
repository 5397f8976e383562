import shlex

import pytest
from submitting import ROOT, SPECIMENS, python, submit, verdicts

IN_TORCH = SPECIMENS / "in_torch.py"
SMALL = "--problem nvfp4-gemm --target interpreter --data contest --shape 16x32x64"
CATCHES = """
from torch.utils.cpp_extension import load_inline
try:
    extension = load_inline("mine", "")
except Exception:
    extension = None
def custom_kernel(data):
    {}
"""


@pytest.mark.parametrize(
    ("problem", "shape", "kinds"),
    [
        ("amd-mxfp4-mm", "33x48x320", 5),
        ("nvfp4_dual_gemm", "130x16x192x2", 2),
        ("nvfp4-gemm", "17x144x64x3", 2),
    ],
)
def test_the_tuple_is_the_leaderboards(tmp_path, problem, shape, kinds):
    done = submit(tmp_path, IN_TORCH, f"--problem {problem} --shape {shape} --target interpreter")
    assert done.returncode == 0, done.stdout + done.stderr
    assert len(done.rows) == kinds and set(verdicts(done)) <= {"exact", "model", "bounded"}
    assert "would likely pass" in done.stdout.splitlines()[-1]


@pytest.mark.parametrize("problem", ["amd-mxfp4-mm", "nvfp4_dual_gemm"])
def test_the_packages_own_custom_kernel_passes(tmp_path, problem):
    file = ROOT / f"python/fp4lab/gpumode/{problem.replace('-', '_')}.py"
    done = submit(tmp_path, file, f"--problem {problem} --shape 17x48x192 --only check")
    assert done.returncode == 0 and "would likely pass" in done.stdout, done.stdout + done.stderr


def test_it_is_timed_beside_a_variant_and_appears_in_the_report(tmp_path):
    done = submit(
        tmp_path,
        IN_TORCH,
        "--problem mxfp4-mm --target cpu --shape 4x2880x512 --data contest --name peer_mine "
        "--variant mxfp4-mm/cpu/auto",
    )
    assert done.returncode == 0, done.stdout + done.stderr
    mine = [row for row in done.rows if row["variant"] == "mxfp4-mm/cpu/peer_mine"]
    assert [row["protocol"] for row in mine] == ["check", "stream", "single"]
    assert len(done.rows) == 6 and all(float(row["median_us"]) > 0 for row in mine[1:])
    assert mine[0]["idea"].startswith("Plain PyTorch")
    assert "9 of its 10 shapes were not run" in done.stdout
    assert python(tmp_path, "-m", "fp4lab", "report", "rows.csv", "-o", "report").returncode == 0
    assert "vs mine" in next((tmp_path / "report").glob("*.html")).read_text()


def test_each_fault_costs_one_row(tmp_path):
    shapes = ",".join(f"{m}x32x64" for m in range(1, 11))
    options = f"--problem nvfp4-gemm --target interpreter --data contest --shape {shapes}"
    done = submit(tmp_path, SPECIMENS / "faulty.py", options + " --timeout 3")
    assert done.returncode == 1 and verdicts(done) == ["FAIL"] * 9 + ["exact"]
    for row, words in zip(
        done.rows,
        [
            "crashed in the kernel: Aborted",
            "hung in the kernel",
            "it raised ValueError at line 24: two lines",
            "it raised SystemExit",
            "custom_kernel returned NoneType, not a tensor",
            "returned torch.float16 [6, 32], not torch.float16 [6, 32, 1]",
            "an input was changed",
            "of b, which has 1024 bytes",
            "changes between identical runs",
        ],
        strict=False,
    ):
        assert words in row["note"]
    assert "would likely fail: on 1x32x64 it gave no output: crashed" in done.stdout

    # Its last failure lies within the tolerance.
    command = done.stdout.rpartition("reproduce: ")[2].splitlines()[0]
    again = python(tmp_path, *shlex.split(command)[1:])
    assert again.returncode == 1 and "1 row" in again.stdout and "9x32x64" in again.stdout
    assert "would likely pass" in again.stdout


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("import no_such_package", "it needs the Python package 'no_such_package'"),
        ("def custom_kernel(data):\n import absent.ops", "it needs the Python package 'absent'"),
        (CATCHES.format("raise ValueError('no kernel') from None"), "it needs a GPU"),
        (CATCHES.format("return data[-1]"), "it needs a GPU"),
        ("from reference import ref_kernel", "the leaderboard's reference.py"),
        ("import aiter\ncustom_kernel = aiter.deepgemm", "no stand-in for aiter.deepgemm"),
        ("import torch._dynamo\ntorch.cuda.CUDAGraph()", "it needs a GPU: it records a graph"),
        ("x = 1", "it defines no function custom_kernel"),
        ("\ndef (", "loading it raised SyntaxError"),
        ("import os\nos.abort()", "crashed outside any kernel"),
    ],
)
def test_one_that_cannot_run_gets_one_line(tmp_path, source, words):
    (tmp_path / "my file.py").write_text(source)
    done = submit(tmp_path, "my file.py", SMALL, is_cold=source == "x = 1")
    assert done.returncode == 2 and not done.rows
    assert words in done.stderr and done.stderr.count("\n") == 1
    assert [path.name for path in tmp_path.iterdir()] == ["my file.py"]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("", "--problem"),
        ("--problem gemv", "unknown problem 'gemv'"),
        ("--problem mxfp4-mm other.py", "give one file"),
        ("--problem mxfp4-mm --target tpu", "no 'tpu' device"),
        ("--problem mxfp4-mm --name a/b", "--name"),
        ("--problem mxfp4-mm --only both", "not check or bench"),
        ("--problem mxfp4-mm --shape 1x16x64x2", "none of these shapes"),
        ("--problem mxfp4-mm --target interpreter --only bench", "no times"),
        ("--problem mxfp4-mm --target cpu --wrap-casts", "--target interpreter"),
        ("--problem nvfp4-dual --data wide", "no tensor factors"),
    ],
)
def test_bad_usage_gets_one_line(tmp_path, options, words):
    done = submit(tmp_path, IN_TORCH, options)
    assert done.returncode == 2 and words in done.stderr and done.stderr.count("\n") == 1


def test_a_missing_file_is_named(tmp_path):
    done = submit(tmp_path, "absent.py", SMALL)
    assert done.returncode == 2 and "absent.py: cannot read: No such file" in done.stderr
