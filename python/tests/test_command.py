import subprocess
import sys

import fp4lab


def run(*arguments):
    command = [sys.executable, "-m", "fp4lab", *arguments]
    return subprocess.run(command, capture_output=True, text=True)


def test_the_command_has_the_version_of_the_package():
    assert run("--version").stdout.startswith(f"fp4lab {fp4lab.__version__}")


def test_the_command_keeps_its_exit_status():
    result = run("compare", "missing.npy", "other.npy")
    assert result.returncode == 2
    assert "missing.npy" in result.stderr
