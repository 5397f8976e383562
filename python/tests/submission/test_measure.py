"""The peers in experiments/measure.sh, with scripts in place of the command and of Python."""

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
case $* in "-c import $ABSENT" | *"--suite llm"*) exit 2 ;; -c*) exit 0 ;; esac
[ -f "$3" ] || exit 3
for last; do :; done
printf 'device,variant\\nA Card,%s/%s\\n' "$7" "$5" >"$last"
exit 1
"""

HUMMING = {f"{problem}/peer_humming" for problem in ("mxfp4-mm", "nvfp4-dual", "nvfp4-gemm")}


@pytest.mark.parametrize(
    ("absent", "peers"),
    [
        ("nothing", {"mxfp4-mm/peer_triton"} | HUMMING),
        ("humming", {"mxfp4-mm/peer_triton"}),
        ("fp4lab.submission", set()),
    ],
)
def test_a_full_run_has_the_peers_that_are_installed(tmp_path, absent, peers):
    for name, text in ("command", COMMAND), ("python", PYTHON):
        (tmp_path / name).write_text(text)
        (tmp_path / name).chmod(0o755)
    done = subprocess.run(
        ["sh", ROOT / "experiments/measure.sh", "hopper", "out"],
        cwd=tmp_path,
        env={"PATH": os.defpath, "FP4LAB": "./command", "PYTHON": "./python", "ABSENT": absent},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    lines = (tmp_path / "out/a-card.csv").read_text().splitlines()
    assert {line.removeprefix("A Card,") for line in lines[1:]} == {"ours"} | peers
    assert (f"cannot import {absent}" in done.stderr) == (absent != "nothing")
