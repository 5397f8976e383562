"""The CSV file of a study, which `fp4lab report` draws: a row for each figure."""

import contextlib
import csv
import datetime
import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

Role = Literal["ours", "peer", "baseline"]


class Figure(NamedTuple):
    measure: str
    contender: str
    value: float
    better: Literal["lower", "higher", ""] = ""  # the measures that say so are plotted
    role: Role = "ours"


def write(path: Path, heading: str, conditions: str, figures: Sequence[Figure]) -> None:
    command = [sys.executable, "-m", "fp4lab", "--version"]  # fp4lab 0.1.0 (commit ...)
    commit = subprocess.check_output(command, text=True).split()[-1].rstrip(")")
    today = datetime.datetime.now(datetime.timezone.utc).date()
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    with draft.open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow([*Figure._fields, "heading", "conditions", "commit", "date"])
        for figure in figures:
            rounded = figure._replace(value=float(f"{figure.value:.6g}"))
            table.writerow([*rounded, heading, conditions, commit, today])
    draft.replace(path)


def output(text: str) -> Path:
    """Fails before the work, if the file could not be written after it."""
    path = Path(text)
    with contextlib.suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
    if path.is_dir() or not os.access(path.parent, os.W_OK):
        sys.exit(f"{path} cannot be written")
    return path
