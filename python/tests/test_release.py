"""Holds this build, as it is installed, to each release that tests/release/frozen/ keeps."""

import csv
import os
import re
import runpy
import shutil
import subprocess
import sys

import pytest
from support import ROOT

from fp4lab._library import NATIVE

sys.path.append(str(ROOT / "tests" / "release"))
import abi
import names

STAGED = NATIVE.parents[1] / "staged"
COMMAND = str(STAGED / "bin" / "fp4lab")
INCLUDE = STAGED / "include"
LIBRARY = STAGED / "lib" / "libfp4lab.so"
RELEASES = sorted((ROOT / "tests" / "release" / "frozen").iterdir())

each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)
needs_abidiff = pytest.mark.skipif(
    not shutil.which("abidiff") and not os.environ.get("CI"), reason="no abidiff"
)


def run(*command, cwd=None, status=0, **variables):
    path = f"{STAGED / 'bin'}{os.pathsep}{os.environ['PATH']}"
    env = os.environ | {"PATH": path, "LD_LIBRARY_PATH": str(LIBRARY.parent)} | variables
    result = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, timeout=300)
    assert result.returncode == status, result.stdout[-3000:] + result.stderr[-3000:]
    return result.stdout


def build(source, include, folder, *flags):
    made = folder / source.stem
    headers = f"-I{include}", f"-I{include / 'fp4lab'}"
    run(*abi.CC, *abi.STRICT, *headers, *flags, source, LIBRARY, "-lm", "-o", made)
    return made


def listing(release, *starts):
    whole = names.parse((release / "names.txt").read_text(encoding="utf-8"))
    part = {key: items for key, items in whole.items() if key.startswith(starts)}
    assert part
    return part


def rows_of(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def test_the_library_exports_just_what_its_headers_declare():
    assert abi.exported_symbols(LIBRARY) == abi.declared_symbols(INCLUDE)


@each_release
def test_the_library_has_its_name_and_its_symbols(release):
    assert LIBRARY.with_name(f"libfp4lab.so.{release.name.rpartition('.')[0]}").exists()
    assert abi.missing_exports(release / "include", LIBRARY) == []


@each_release
@needs_abidiff
def test_its_types_are_unchanged(release, tmp_path):
    assert not abi.changed_types(release / "include", INCLUDE, tmp_path)


@each_release
def test_each_header_declares_what_it_did(release):
    assert not abi.changed_headers(release / "include", INCLUDE)


@each_release
@pytest.mark.parametrize("is_recompiled", [False, True], ids=["old headers", "new headers"])
def test_its_program_and_plugins_run(release, is_recompiled, tmp_path):
    include, programs = INCLUDE if is_recompiled else release / "include", release / "programs"
    assert run(build(programs / "operators.c", include, tmp_path)).endswith("\nexact\n")
    for source, variant, status, words in [
        ("plugin.c", "*/mine", 0, "1 exact"),
        ("broken_plugin.c", "*/broken", 1, "tie-rule"),
    ]:
        plugin = build(programs / source, include, tmp_path, "-shared", "-fPIC")
        case = "--variant", variant, "--shape", "8x32x256", "--data", "contest"
        assert words in run(COMMAND, "check", "--plugin", plugin, *case, status=status)


@each_release
@pytest.mark.parametrize("target", ["cpu", "hopper", "cdna4", "blackwell"])
def test_its_variants_keep_their_parameters(release, target):
    if target != "cpu" and f"\n  {target}: " not in run(COMMAND, "list"):
        pytest.skip(f"this build has no {target} target")
    old = {k: v for k, v in listing(release, "variant ", "choices ").items() if f"/{target}/" in k}
    assert old
    assert names.broken(old, names.listed(COMMAND)) == []


@each_release
def test_its_commands_keep_their_options_suites_and_data(release):
    old = listing(release, "options ", "list ")
    assert names.broken(old, names.options_among(COMMAND, old) | names.listed(COMMAND)) == []


@each_release
def test_its_command_lines_read_its_tensors_and_write_the_same(release, tmp_path):
    files = release / "files"
    run("sh", release / "programs" / "commands.sh", cwd=tmp_path, OLD=str(files))
    tensors = [each for each in files.rglob("*.npy") if each.name != "x.npy"]
    assert tensors
    for old in tensors:
        assert (tmp_path / old.relative_to(files)).read_bytes() == old.read_bytes(), old.name


@each_release
@pytest.mark.parametrize("name", ["check.csv", "bench.csv", "results-sample.csv"])
def test_its_results_open_whole(release, name, tmp_path):
    path = release / "files" / name
    rows, lines = rows_of(path), run(COMMAND, "diff", path, path, "--all").splitlines()
    assert lines[-1].startswith(f"{len(rows)} rows")
    for row in rows:
        facts = row["variant"], f"{row['m']}x{row['n']}x{row['k']}", row["data"], row["protocol"]
        facts += () if row["median_us"] else (row["verdict"],)
        assert any(all(fact in line for fact in facts) for line in lines), row
    run(COMMAND, "report", path, "-o", tmp_path / "report")
    report = (tmp_path / "report" / "report.md").read_text(encoding="utf-8")
    assert all(row["device"] in report for row in rows)


@each_release
def test_its_tuning_tables_open_whole(release, tmp_path):
    reader = build(release / "programs" / "tuning.c", release / "include", tmp_path)
    for path in (release / "files" / name for name in ("tuning.csv", "tuning-h100.csv")):
        fields = [value for row in rows_of(path) for key, value in row.items() if key != "format"]
        assert fields
        assert run(reader, path).splitlines() == fields


@each_release
def test_its_python_calls_work(release):
    old = listing(release, "call ", "keywords ", "members ", "tuple ", "values ")
    assert names.broken(old, names.python_names()) == []
    runpy.run_path(str(release / "programs" / "calls.py"), {"OLD": release / "files"})


# The checks themselves, on copies of the first release with one change each.
FIRST = RELEASES[0] / "include"


def planted(folder, header, before, after):
    include = shutil.copytree(FIRST, folder / "include")
    path = include / "fp4lab" / header
    text = path.read_text(encoding="utf-8")
    assert before in text
    path.write_text(text.replace(before, after, 1), encoding="utf-8")
    return include


@needs_abidiff
@pytest.mark.parametrize(
    ("header", "before", "after", "named"),
    [
        ("kernels/problem.h", "} fp4_args;", "void *bias; } fp4_args;", "bias"),
        ("kernels/problem.h", "} fp4_task;", "int in_padding; } fp4_task;", "in_padding"),
        ("kernels/problem.h", "FP4_NVFP4_GEMM,", "FP4_NEW, FP4_NVFP4_GEMM,", "FP4_NVFP4_GEMM"),
        ("kernels/variant.h", "const char *idea;", "const char *idea, *more;", "more"),
        ("kernels/runtime.h", "int units;", "int sms;", "units"),
        ("kernels/runtime.h", "int64_t block,", "int block,", "fp4_cpu_kernel"),
        ("reference/formats.h", "e2m1_round(float", "e2m1_round(double", "fp4_e2m1_round"),
    ],
)
def test_a_changed_type_is_caught(header, before, after, named, tmp_path):
    assert named in abi.changed_types(FIRST, planted(tmp_path, header, before, after), tmp_path)


@needs_abidiff
def test_an_appended_value_and_a_new_function_are_allowed(tmp_path):
    end = "FP4_PROBLEM_COUNT\n} fp4_problem;"
    new = planted(tmp_path, "kernels/problem.h", end, f"FP4_NEW, {end} int fp4_new(void);")
    assert not abi.changed_types(FIRST, new, tmp_path)
    assert abi.missing_exports(new, LIBRARY) == ["fp4_new"]  # as a dropped export would be


@pytest.mark.parametrize(
    ("before", "after", "named"),
    [
        ("FP4_ALIGNMENT 256", "FP4_ALIGNMENT 512", "FP4_ALIGNMENT"),
        ("FP4_MAX_BATCHES", "FP4_MOST_BATCHES", "FP4_MAX_BATCHES"),
        ("validate(const fp4_task", "validate(fp4_task", "fp4_task_validate"),
    ],
)
def test_a_changed_macro_or_prototype_is_caught(before, after, named, tmp_path):
    new = planted(tmp_path, "kernels/problem.h", before, after)
    source = abi.uses_of(FIRST / "fp4lab" / "kernels" / "problem.h")
    assert named in abi.compile_against(new, f"#include <fp4lab.h>\n{source}")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (r"(?m)^(variant .*)\bstages=", r"\1depth="),
        (r"(?m)^(variant .*)\bwaves=1", r"\1waves=2"),
        (r"waves: 1; 2; 4", "waves: 1; 2"),
        (r"cpu/02_tiles", "cpu/02_tiled"),
        (r"; --all-configs", ""),
        (r"fp4lab.gemm: a; b; b2=None", r"\g<0>; needed"),
    ],
)
def test_a_changed_name_default_or_choice_is_caught(before, after):
    text = (RELEASES[0] / "names.txt").read_text(encoding="utf-8")
    assert names.broken(names.parse(text), names.parse(text)) == []
    assert names.broken(names.parse(text), names.parse(re.sub(before, after, text)))
