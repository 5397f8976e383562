import csv
import subprocess
import sys

import pytest
from support import ROOT


@pytest.mark.long
def test_a_contender_that_fails_leaves_the_others_rows(tmp_path):
    """Humming cannot run on a CPU."""
    pytest.importorskip("transformers")
    study, file = ROOT / "experiments/studies/models/speed.py", tmp_path / "speed.csv"
    small = ["--device", "cpu", "--size", "tiny", "--prompt", "32"]
    order = ["--only", "Humming", "fp4lab", "stock"]
    done = subprocess.run([sys.executable, "-B", study, *small, *order, "--csv", file])
    rows = list(csv.DictReader(file.read_text(encoding="utf-8").splitlines()))
    assert done.returncode == 1 and rows[0]["conditions"].endswith("Left out: Humming.")
    timed = [row["contender"] for row in rows if row["better"]]
    assert timed == 4 * ["fp4lab"] + 4 * ["stock"]
    distances = [float(row["value"]) for row in rows if "logits" in row["measure"]]
    assert len(distances) == 4 and max(distances) < 1
