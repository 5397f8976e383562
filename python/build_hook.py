"""Builds the C library and the command with make, and puts them in the wheel."""

import os
import re
import shutil
import subprocess
import sysconfig
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

# CI would make a missing nvcc an error, and the others belong to a make that may have called pip.
NOT_FOR_MAKE = ("CI", "MAKEFLAGS", "MAKELEVEL")

# Where the build of a submission's HIP for the wavefront model starts.
HIP_ROOTS = (
    "mk/hip-model.sh",
    "mk/scripts/hip-model.sed",
    "kernels/cdna4/include/**/*.h",
    "kernels/cdna4/model/rewritten.hpp",
    "python/fp4lab/submission/_hip/extension.hpp",
)


def hip_files(root: Path) -> set[Path]:
    """Those, and all that they include."""
    waiting = [file for pattern in HIP_ROOTS for file in root.glob(pattern)]
    found: set[Path] = set()
    while waiting:
        if (file := waiting.pop()) not in found:
            found.add(file)
            names = re.findall(r'(?m)^#include "(.+)"', file.read_text(encoding="utf-8"))
            waiting += [root / name for name in names if (root / name).is_file()]
    return {file.relative_to(root) for file in found if not file.is_relative_to(root / "python")}


class NativeFiles(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if not shutil.which("make"):
            raise RuntimeError("building fp4lab needs GNU make and a C compiler")
        editable = version == "editable"  # then the package finds its files in build/
        build = "build" if editable else os.environ.get("FP4LAB_BUILD", "build")
        environment = {k: v for k, v in os.environ.items() if k not in NOT_FOR_MAKE}
        subprocess.run(
            ["make", "python", f"BUILD={build}"], cwd=self.root, env=environment, check=True
        )
        platform = sysconfig.get_platform().replace("-", "_").replace(".", "_")
        build_data.update(pure_python=False, tag=f"py3-none-{platform}")
        if not editable:
            for file in Path(self.root, build, "python", "native").iterdir():
                build_data["force_include"][str(file)] = f"fp4lab/native/{file.name}"
            for file in hip_files(Path(self.root)):
                build_data["force_include"][str(self.root / file)] = f"fp4lab/native/hip/{file}"
