"""Both installs, each in a fresh environment and used from another folder."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from support import ROOT

from fp4lab._library import NATIVE, library

pytestmark = pytest.mark.install

USE_THE_REFERENCE = """
import importlib.resources, sys, numpy, fp4lab
assert fp4lab.__file__.startswith(sys.prefix)
assert importlib.resources.files("fp4lab").joinpath("py.typed").is_file()
a, b = numpy.random.default_rng(0).normal(size=(2, 32, 128))
fp4lab.assert_exact(fp4lab.gemm(a, b), a, b)
print(fp4lab.diagnose(fp4lab.gemm(a, b, recipe="mx-floor"), a, b).cause)
"""

USE_AN_OPERATOR = """
import sys; sys.path.append(sys.argv[1])
import torch, fp4lab, fp4lab.ops, fp4lab.gpumode.nvfp4_dual_gemm
a, b = torch.randn(3, 64).bfloat16(), fp4lab.quantize(torch.randn(16, 64))
print(fp4lab.judge(fp4lab.ops.mxfp4_mm(a, fp4lab.ops.convert_weights(b.data, b.scales)), a, b))
"""


def run(*command, cwd, **variables):
    inherited = {k: v for k, v in os.environ.items() if k not in ("PYTHONPATH", "FP4LAB_NATIVE")}
    result = subprocess.run(
        command, cwd=cwd, env=inherited | variables, capture_output=True, text=True, timeout=1800
    )
    assert result.returncode == 0, result.stdout[-3000:] + result.stderr[-3000:]
    return result.stdout


@pytest.fixture
def programs(tmp_path):
    run(sys.executable, "-m", "venv", "an environment", cwd=tmp_path)
    return tmp_path / "an environment" / "bin"


def do_the_main_job(programs, folder):
    command = programs / "fp4lab"
    sweep = ("--variant", "mxfp4-mm/cpu/auto", "--shape", "3x48x192")
    assert "exact" in run(command, "check", *sweep, cwd=folder)
    run(command, "bench", *sweep, "--csv", "run.csv", cwd=folder)
    run(command, "report", "run.csv", "-o", "report", cwd=folder)
    assert "exact" in (folder / "report" / "report.md").read_text(encoding="utf-8")
    assert run(programs / "python", "-c", USE_THE_REFERENCE, cwd=folder) == "scale-rule\n"
    with_torch = Path(torch.__file__).parents[1]
    assert "'exact'" in run(programs / "python", "-c", USE_AN_OPERATOR, with_torch, cwd=folder)


def submit_hip(programs, folder):
    (packages,) = programs.parent.glob("lib/*/site-packages")
    (packages / "torch.pth").write_text(str(Path(torch.__file__).parents[1]))
    file = ROOT / "python/tests/submission/specimens/with_hip.py"
    options = ("--target", "interpreter", "--data", "contest", "--shape", "1x16x128")
    return run(programs / "python", "-m", "fp4lab.submission", file, *options, cwd=folder)


def test_a_wheel_does_the_main_job(programs, tmp_path):
    build = os.path.relpath(NATIVE.parents[1], ROOT)  # as make was given it, so nothing is rebuilt
    run(programs / "pip", "wheel", "--no-deps", ROOT, cwd=tmp_path, FP4LAB_BUILD=build)
    (wheel,) = tmp_path.glob("fp4lab-*-py3-none-linux_*.whl")
    run(programs / "pip", "install", wheel, cwd=tmp_path)
    do_the_main_job(programs, tmp_path)
    if hasattr(library, "fp4_wave_open_borrower"):
        assert "the wavefront model" in submit_hip(programs, tmp_path)


def test_a_git_url_does_the_main_job_in_a_ci_without_nvcc(programs, tmp_path):
    repository = tmp_path / "repository"
    for name in run("git", "ls-files", "-zco", "--exclude-standard", cwd=ROOT).split("\0")[:-1]:
        if (ROOT / name).exists():
            (repository / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, repository / name)
    git = ("git", "-c", "user.name=test", "-c", "user.email=", "-c", "commit.gpgsign=false")
    for arguments in (["init"], ["add", "."], ["commit", "-m", "All"]):
        run(*git, *arguments, cwd=repository)
    commit = run("git", "rev-parse", "--short=12", "HEAD", cwd=repository).strip()

    folders = os.environ["PATH"].split(os.pathsep)
    path = os.pathsep.join(each for each in folders if not Path(each, "nvcc").exists())
    hidden = {"PATH": path, "CUDA_HOME": str(tmp_path)}
    if not shutil.which("make", path=path):  # a system's own nvcc, beside its other programs
        hidden = {"NVCC": ""}
    quick = {"CFLAGS": "-O0", "MODEL_CXX": "", "BUILD": "as conda's compilers set it"}
    url = f"git+{repository.as_uri()}"
    run(programs / "pip", "install", url, cwd=tmp_path, CI="true", **hidden, **quick)
    shutil.rmtree(repository)
    assert f"{commit})" in run(programs / "fp4lab", "--version", cwd=tmp_path)
    do_the_main_job(programs, tmp_path)
