"""A folder for the files of this process, which is made when one is first needed."""

import functools
import tempfile
from pathlib import Path


@functools.cache
def _directory() -> "tempfile.TemporaryDirectory[str]":
    return tempfile.TemporaryDirectory(prefix="fp4lab-")


def folder(name: str) -> Path:
    path = Path(_directory().name, name)
    path.mkdir(parents=True, exist_ok=True)
    return path


def remove() -> None:
    """For a process that ends without Python's own cleaning up."""
    if _directory.cache_info().currsize:
        _directory().cleanup()
