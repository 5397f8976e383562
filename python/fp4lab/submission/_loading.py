"""Importing a submission with the modules that a leaderboard puts beside it."""

import re
import sys
from importlib.machinery import SourceFileLoader
from importlib.util import module_from_spec, spec_from_loader
from pathlib import Path
from types import ModuleType
from typing import TypedDict

import torch

from fp4lab.submission import _contest_utils
from fp4lab.submission._failures import ContractError


class _Case(TypedDict):
    m: int
    n: int
    k: int
    seed: int


class _BatchedCase(_Case):
    l: int  # noqa: E741 - the leaderboards' name


def _task_module(problem: str) -> ModuleType:
    task = ModuleType("task")
    vars(task).update(
        input_t=tuple[torch.Tensor, ...],
        output_t=torch.Tensor,
        TestSpec=_Case if problem == "mxfp4-mm" else _BatchedCase,
    )
    return task


class _Loader(SourceFileLoader):
    def set_data(self, *arguments: object, **options: object) -> None:
        """Leaves no __pycache__ beside the user's file."""


def load(file: Path, problem: str) -> ModuleType:
    sys.modules["task"] = _task_module(problem)
    sys.modules["utils"] = _contest_utils.module_for(problem)
    # As for a script: its own folder in place of the current one, which `python -m` put first.
    sys.path[: sys.path[0] == str(Path.cwd())] = [str(file.parent)]
    sys.argv = [str(file)]
    loader = _Loader("submission", str(file))
    spec = spec_from_loader(loader.name, loader)
    assert spec is not None
    module = sys.modules[loader.name] = module_from_spec(spec)
    loader.exec_module(module)
    if not callable(getattr(module, "custom_kernel", None)):
        raise ContractError("it defines no function custom_kernel")
    return module


def says_it_is_for_amd(file: Path) -> bool:
    """By a directive of the leaderboard's, or by importing aiter."""
    signs = rb"(?im)^(\xef\xbb\xbf)?#!POPCORN\b.*\b(amd|MI3)|^\s*(from|import)\b[^#\n]*\baiter\b"
    return re.search(signs, file.read_bytes()) is not None


def has_hip(file: Path) -> bool:
    return (
        re.search(rb"#include\s*<hip/|__builtin_amdgcn_|v_cvt_scalef32", file.read_bytes())
        is not None
    )


def idea(module: ModuleType) -> str:
    lines = str(module.__doc__ or "").strip().splitlines()
    return lines[0].rstrip(".") if lines else "a GPU MODE submission"
