"""`load_inline` for HIP, built for the wavefront model.

PyTorch's own C++ headers take a minute to compile, and know that these tensors are on the CPU. So
the extension gets extension.hpp in their place, and is bound with pybind11 as it would be.
"""

import ctypes
import inspect
import itertools
import os
import re
import subprocess
import sys
import sysconfig
from collections.abc import Callable, Iterable
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any

import torch

from fp4lab._library import NATIVE
from fp4lab.submission import _scratch
from fp4lab.submission._hip import _stream
from fp4lab.submission._journal import cannot, ours

_HERE = Path(__file__).resolve().parent
_SCRIPT = "mk/hip-model.sh"

# PyTorch's headers give way to ours, and CUDA's names to HIP's, as PyTorch for ROCm renames them.
_RENAMINGS = {
    r"(?m)^[ \t]*#\s*include\s*[<\"]((torch|ATen|c10)/.*|cuda\.h)[>\"]": "",
    r"<cuda_(runtime|fp16|bf16)\.h>": r"<hip/hip_\1.h>",
    r"\bcuda(?=[A-Z])": "hip",
    r"\b__nv_bfloat16": "__hip_bfloat16",
}

_numbers = itertools.count()


def _script() -> Path:
    """A wheel has it among its native files, and a checkout in its own place."""
    for root in (NATIVE / "hip", *_HERE.parents[3:4]):
        if (root / _SCRIPT).is_file():
            return root / _SCRIPT
    cannot(f"its HIP needs {_SCRIPT} and the model's headers, which this install lacks")


def _listed(given: str | Iterable[str] | None) -> list[str]:
    return [given] if isinstance(given, str) else list(given or [])


def _placed(source: str, role: str, caller: Path) -> str:
    """Numbered by the lines of the Python file, if that holds it word for word."""
    text = caller.read_text(errors="replace") if caller.is_file() else ""
    line, name = 1, role
    if source in text and re.fullmatch(r"[\w.+-]+", caller.name):
        line, name = text[: text.index(source)].count("\n") + 1, caller.name
    for pattern, replacement in _RENAMINGS.items():
        source = re.sub(pattern, replacement, source)
    return f'#line {line} "{name}"\n{source}\n'


def _unit(given: dict[str, Any], caller: Path) -> str:
    """The bindings go before the HIP, whose macros are not meant for them."""
    cpp, hip = (
        _placed("\n".join(_listed(given.get(role))), role, caller)
        for role in ("cpp_sources", "cuda_sources")
    )
    bindings = "".join(f'm.def("{name}", {name});' for name in _listed(given.get("functions")))
    module = f'#line 1 "functions"\nPYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {{{bindings}}}\n'
    return f'#include "{_HERE}/extension.hpp"\n{cpp}{module if bindings else ""}{hip}'


def _flags(given: dict[str, Any], name: str) -> list[str]:
    """Of the submission's own, only those that mean something on the host."""
    python = Path(sysconfig.get_path("include"))
    if not (python / "Python.h").is_file():
        cannot("its HIP needs Python.h, as PyTorch would: install python3-dev")
    own = _listed(given.get("extra_cflags")) + _listed(given.get("extra_cuda_cflags"))
    folders = python, Path(torch.__file__).parent / "include"
    return [
        *("-w", "-fvisibility=hidden", "-D__HIP_DEVICE_COMPILE__", "-D__HIPCC__", "-DUSE_ROCM"),
        f"-DTORCH_EXTENSION_NAME={name}",
        *(f"-I{folder}" for folder in (*folders, *_listed(given.get("extra_include_paths")))),
        *(flag for flag in own if re.match("-[DUI].", flag)),
    ]


def _build(given: dict[str, Any], caller: Path) -> ModuleType:
    name = f"fp4lab_extension_{next(_numbers)}"
    stream, folder = _stream.address(), _scratch.folder("hip")  # a fault's line is looked up there
    source, library = folder / "extension.hip", folder / f"{name}.so"
    source.write_text(_unit(given, caller))
    done = subprocess.run(
        ["sh", _script(), source, library, *_flags(given, name)],
        env=os.environ | {"LDLIBS": "-Wl,-z,undefs"},  # Python's own functions
        capture_output=True,
        text=True,
        errors="replace",
    )
    if done.returncode:
        lines = done.stderr.splitlines() or ["the compiler died"]
        first = next((line for line in lines if "error: " in line), lines[-1])
        cannot(f"its HIP does not build for the wavefront model: {first}")
    ctypes.CDLL(str(library)).fp4lab_use_stream(stream)
    spec = spec_from_file_location(name, library)
    assert spec is not None and spec.loader is not None
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def in_place_of(original: Callable[..., Any]) -> Callable[..., ModuleType]:
    signature = inspect.signature(original)

    def load_inline(*arguments: Any, **options: Any) -> ModuleType:
        given = signature.bind(*arguments, **options).arguments
        caller = Path(sys._getframe(1).f_code.co_filename)
        with ours("the wavefront model"):
            if not given.get("is_python_module", True):
                cannot("it needs a GPU: its extension is no Python module")
            return _build(given, caller)

    return load_inline
