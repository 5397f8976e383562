"""The peers in experiments/measure.sh, with scripts in place of the command and of Python."""

import csv
import os
import subprocess

import pytest
from submitting import ROOT

COMMAND = """#!/bin/sh
[ "$1" != list ] || exec echo "  hopper: A Card"
for last; do :; done
printf 'device,variant\\nA Card,ours\\n' >"$last"
"""

# Its rows fail, and it cannot run one suite.
PYTHON = """#!/bin/sh
case $* in "-c import $ABSENT" | *"--suite contest,llm"*) exit 2 ;; -c*) exit 0 ;; esac
if [ "$1" = -m ]; then file=$3 row=$7/$5; else file=$1 row=$4/$2; fi
[ -f "$file" ] || exit 3
for last; do :; done
printf 'device,variant\\nA Card,"%s"\\n' "$row" >"$last"
exit 1
"""


def moe_rows(*peers):
    suites = "moe-32,moe-256,moe-shares", "moe-32"
    return {f"{suite}/{peer}" for suite in suites for peer in peers}


TRITON = {"mxfp4-mm/peer_triton"} | moe_rows("cublas", "triton_kernels")
HUMMING = {f"{problem}/peer_humming" for problem in ("mxfp4-mm", "nvfp4-dual", "nvfp4-gemm")}
HUMMING |= {"layers/humming"} | moe_rows("humming", "humming_grouped")


def measure(folder, *words, absent="nothing"):
    for name, text in ("command", COMMAND), ("python", PYTHON):
        (folder / name).write_text(text)
        (folder / name).chmod(0o755)
    return subprocess.run(
        ["sh", ROOT / "experiments/measure.sh", *words, "hopper", "out"],
        cwd=folder,
        env={"PATH": os.defpath, "FP4LAB": "./command", "PYTHON": "./python", "ABSENT": absent},
        capture_output=True,
        text=True,
    )


def variants(path):
    return {row["variant"] for row in csv.DictReader(path.read_text().splitlines())}


@pytest.mark.parametrize(
    ("absent", "peers"),
    [("nothing", TRITON | HUMMING), ("humming", TRITON), ("fp4lab.submission", set())],
)
def test_a_full_run_has_the_peers_that_are_installed(tmp_path, absent, peers):
    done = measure(tmp_path, absent=absent)
    assert done.returncode == 0, done.stderr
    assert variants(tmp_path / "out/a-card.csv") == {"ours"} | peers
    assert (f"cannot import {absent}" in done.stderr) == (absent != "nothing")


def test_one_set_leaves_the_full_file_alone(tmp_path):
    assert measure(tmp_path, "--only", "peers").returncode == 0
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["a-card-peers.csv"]
    assert variants(tmp_path / "out/a-card-peers.csv") == TRITON | HUMMING
    assert measure(tmp_path, "--only", "no-such-set").returncode == 2
