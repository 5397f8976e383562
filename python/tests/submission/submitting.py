"""Running `python -m fp4lab.submission` as a user does."""

import atexit
import csv
import functools
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from fp4lab._library import COMMAND

SPECIMENS = Path(__file__).parent / "specimens"
ROOT = Path(__file__).parents[3]
TRITON = ROOT / "examples/submissions/triton_dot_scaled.py"
HUMMING = ROOT / "examples/submissions/peer_humming.py"


def run(folder, *command, paths=(), **environment):
    paths = [ROOT / "python", SPECIMENS, *paths, *filter(None, [os.environ.get("PYTHONPATH")])]
    environment |= {"PYTHONPATH": os.pathsep.join(map(str, paths))}
    return subprocess.run(
        command, cwd=folder, env=os.environ | environment, capture_output=True, text=True
    )


def python(folder, *words, **more):
    return run(folder, sys.executable, *words, **more)


@functools.cache
def warm_python():
    folder = Path(tempfile.mkdtemp())
    words = [str(Path(__file__).with_name("warm_python.py")), str(folder / "door")]
    server = subprocess.Popen(
        [sys.executable, "-u", *words, "serve"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    )
    atexit.register(shutil.rmtree, folder)
    atexit.register(server.communicate)
    assert server.stdout.readline()
    program = folder / "python"
    program.write_text(f'#!/bin/sh\nexec {shlex.join([sys.executable, "-S", *words])} "$@"\n')
    program.chmod(0o755)
    return program


def submit(folder, file, options, is_cold=False, **more):
    """The finished process, with the rows of its CSV file as `rows`. Unless `is_cold`, its workers
    start with PyTorch imported."""
    table = folder / "rows.csv"
    table.unlink(missing_ok=True)
    if is_cold or shutil.which("nvidia-smi") or Path("/dev/kfd").exists():  # a fork loses the GPU
        command = sys.executable, "-m", "fp4lab.submission"
    else:
        command = COMMAND, "submission", warm_python()
    done = run(folder, *command, file, *options.split(), "--csv", table, **more)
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
