"""Builds the C library and the command with make, and puts them in the wheel."""

import os
import shutil
import subprocess
import sysconfig
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

# CI would make a missing nvcc an error, and the others belong to a make that may have called pip.
NOT_FOR_MAKE = ("CI", "MAKEFLAGS", "MAKELEVEL")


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
