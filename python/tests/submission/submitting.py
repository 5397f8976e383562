"""Running `python -m fp4lab.submission` as a user does."""

import csv
import os
import subprocess
import sys
from pathlib import Path

SPECIMENS = Path(__file__).parent / "specimens"
ROOT = Path(__file__).parents[3]
TRITON = ROOT / "examples/submissions/triton_dot_scaled.py"
HUMMING = ROOT / "examples/submissions/peer_humming.py"


def python(folder, *words, paths=(), **environment):
    paths = [ROOT / "python", SPECIMENS, *paths, *filter(None, [os.environ.get("PYTHONPATH")])]
    environment |= {"PYTHONPATH": os.pathsep.join(map(str, paths))}
    command = [sys.executable, *map(str, words)]
    return subprocess.run(
        command, cwd=folder, env=os.environ | environment, capture_output=True, text=True
    )


def submit(folder, file, options, **more):
    """The finished process, with the rows of its CSV file as `rows`."""
    table = folder / "rows.csv"
    table.unlink(missing_ok=True)
    done = python(folder, "-m", "fp4lab.submission", file, *options.split(), "--csv", table, **more)
    done.rows = list(csv.DictReader(table.read_text().splitlines())) if table.exists() else []
    return done


def verdicts(done):
    assert done.rows, done.stderr
    return [row["verdict"] for row in done.rows]


def variation(folder, original, old, new):
    text = original.read_text()
    assert text.count(old) == 1
    (folder / "submission.py").write_text(text.replace(old, new))
    return "submission.py"
