"""Runs the commands in the README and docs/ that need no GPU, each page in a folder of its own.

A command is a line of a code block, fenced or indented, that calls fp4lab or compiles an example
with cc. After `$ `, the lines that follow it are what it must print.
"""

import json
import os
import re
import shutil
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from fp4lab._library import NATIVE

ROOT = Path(__file__).parents[2]
BUILD = NATIVE.parent.parent

COMMAND = re.compile(r"(\$ )?((build/)?fp4lab |python -m fp4lab[ .]|cc .* examples/)")
SYNOPSIS = re.compile(r" \[--| (X|Q|X\|Q|FILE|IN\.npy|EXPECTED)( |$)")
NEEDS_A_GPU = re.compile(r"/hopper/|fp4lab quantizers")
SWEEP = re.compile(r"fp4lab (check|bench)\b|fp4lab\.submission \S+\.py")
NAMES_ITS_SHAPES = re.compile(r" --(shape|a|b|m|only) ")
# Of files that only the reader's own work makes.
NOT_RUN = {
    ("cdna4.md", "--plugin mine.so"),
    ("models.md", "smol-nvfp4"),  # a download, which test_smollm2_itself makes
}


def blocks(text):
    for piece, part in enumerate(re.split(r"(?m)^```.*\n", text)):
        if piece % 2:
            yield part
        else:
            for block in re.findall(r"(?m)(?<=\n\n)(?:^    .*\n)+", part):
                yield re.sub(r"(?m)^    ", "", block)


def examples(page):
    """Each command, and the lines that it is said to print."""
    for block in blocks(page.read_text(encoding="utf-8")):
        lines = block.replace("\\\n", "").splitlines()
        for at, line in enumerate(lines):
            is_left_out = any(page.name == name and words in line for name, words in NOT_RUN)
            code = line.partition(" #")[0]
            if not COMMAND.match(code) or SYNOPSIS.search(code) or NEEDS_A_GPU.search(code):
                continue
            after = [*lines[at + 1 :], "$ "] if line.startswith("$ ") else ["$ "]
            printed = after[: [text.startswith("$ ") for text in after].index(True)]
            if not is_left_out:
                yield line.removeprefix("$ "), printed


def shortened(command):
    """Outside 'make check-long', one small shape takes the place of a sweep's suite."""
    if os.environ.get("FP4LAB_LONG") or NAMES_ITS_SHAPES.search(command):
        return command
    command, sweeps = SWEEP.subn(r"\g<0> --shape 3x64x192", command)
    return re.sub(r" --suite \S+", "", command) if sweeps else command


def shell(command, folder):
    paths = [NATIVE, Path(sys.executable).parent, os.environ["PATH"]]
    environment = os.environ | {
        "PATH": os.pathsep.join(map(str, paths)),
        "PYTHONPATH": str(ROOT / "python"),
        "CUDA_VISIBLE_DEVICES": "",
        "HIP_VISIBLE_DEVICES": "",
    }
    return subprocess.run(
        ["sh", "-ec", command], cwd=folder, env=environment, capture_output=True, text=True
    )


def write_checkpoint(path, random):
    layers = ["model.layers.0.mlp.up_proj", "model.layers.0.mlp.down_proj", "gate_proj", "up_proj"]
    values = random.standard_normal((len(layers), 32, 128), dtype=np.float32)
    size = values[0].nbytes
    header = {
        f"{layer}.weight": {
            "dtype": "F32",
            "shape": [32, 128],
            "data_offsets": [i * size, (i + 1) * size],
        }
        for i, layer in enumerate(layers)
    }
    text = json.dumps(header).encode()
    path.write_bytes(struct.pack("<Q", len(text)) + text + values.tobytes())


@pytest.fixture(scope="module")
def readers_files(tmp_path_factory):
    """The checkout, and the files that the examples take the reader to have."""
    folder = tmp_path_factory.mktemp("reader")
    for entry in ROOT.iterdir():
        if entry.name not in ("build", "results") and not entry.name.startswith("."):
            (folder / entry.name).symlink_to(entry)
    (folder / "build").symlink_to(BUILD)
    shutil.copytree(ROOT / "results", folder / "results")
    random = np.random.default_rng(1)
    np.save(folder / "x.npy", random.standard_normal((4, 128), dtype=np.float32))
    write_checkpoint(folder / "model.safetensors", random)
    done = shell(
        """
        fp4lab run --variant mxfp4-mm/cpu/auto --shape 4x32x128 -o .
        fp4lab layout b.data.npy --to aiter-weight -o shuffled.data.npy
        fp4lab layout b.scales.npy --to aiter-scales -o shuffled.scales.npy
        fp4lab gemm --a x.npy --b model.safetensors:model.layers.0.mlp.up_proj -o my_kernel.npy
        fp4lab bench --variant 'mxfp4-mm/cpu/0*' --shape 1x32x128,8x32x128 --csv sweep.csv
        for name in a100 h100 mine old new; do cp sweep.csv $name.csv; done
        cp results/nvidia-h100-80gb-hbm3.csv card.csv
        """,
        folder,
    )
    assert done.returncode == 0, done.stderr
    lines = (folder / "card.csv").read_text(encoding="utf-8").splitlines(keepends=True)
    split = [line for line in lines if re.search(r"mm/hopper/05_.*,outliers,.*,stream,", line)]
    (folder / "configs.csv").write_text("".join([lines[0], *split]), encoding="utf-8")
    return folder


PAGES = [
    page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if any(examples(page))
]


def test_the_examples_are_found():
    found = [example for page in PAGES for example in examples(page)]
    assert len(found) >= 30 and sum(bool(printed) for _, printed in found) >= 4


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_commands_work_and_print_what_they_say(page, readers_files, tmp_path):
    folder = shutil.copytree(readers_files, tmp_path / "reader", symlinks=True)
    for command, printed in examples(page):
        done = shell(command if printed else shortened(command), folder)
        if re.search("names no target|no variant in this build|package 'triton'", done.stderr):
            pytest.skip(done.stderr.strip())
        names_a_fault = any(line.startswith("cause: ") for line in printed)
        assert done.returncode == names_a_fault, f"{command}\n{done.stdout[-2000:]}{done.stderr}"
        if printed:
            assert done.stdout.splitlines()[-len(printed) :] == printed, command
