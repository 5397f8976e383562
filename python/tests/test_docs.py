import os
import re
import shlex
import subprocess

from support import ROOT

from fp4lab._library import NATIVE


def test_the_examples_run_and_print_what_they_say(capsys):
    page = (ROOT / "docs" / "python.md").read_text(encoding="utf-8")
    script = "\n".join(re.findall(r"(?ms)^```python\n(.*?)^```", page))
    promised = re.findall(r"# prints: (.*)", script)
    exec(compile(script, "docs/python.md", "exec"), {})
    assert promised and capsys.readouterr().out.splitlines() == promised


def test_the_readme_shows_a_real_diagnosis(capsys):
    page = (ROOT / "README.md").read_text(encoding="utf-8")
    script, shown = re.search(r"(?ms)^```python\n(.*?)^```\s+^```text\n(.*?)^```", page).groups()
    exec(compile(script, "README.md", "exec"), {})
    device, *lines = (line for line in shown.splitlines() if line != "...")
    printed = capsys.readouterr().out.splitlines()
    assert printed[0].endswith(device.partition(":")[2]) and set(lines) <= set(printed)


def test_the_c_example_is_exact(tmp_path, device):
    program, source = tmp_path / "operators", ROOT / "examples" / "operators.c"
    libraries = [f"-L{NATIVE}", f"-Wl,-rpath,{NATIVE}", "-lfp4lab"]
    compiler = [*shlex.split(os.environ.get("CC", "cc")), "-Wall", "-Werror", f"-I{ROOT}"]
    subprocess.run([*compiler, source, *libraries, "-o", program], check=True)
    result = subprocess.run([program, *["nvidia"] * (device != "cpu")], capture_output=True)
    assert (result.returncode, result.stdout.splitlines()[-1]) == (0, b"exact")
