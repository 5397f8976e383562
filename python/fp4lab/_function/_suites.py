"""The shapes of a suite."""

import ctypes
import os
from typing import NamedTuple

from fp4lab._function._structs import Suite
from fp4lab._library import checked, function

_add = checked("fp4_suite_add", ctypes.POINTER(Suite), ctypes.c_char_p)
_describe = function("fp4_problem_describe", ctypes.POINTER(ctypes.c_char_p), ctypes.c_int)


class Case(NamedTuple):
    problem: str
    shape: tuple[int, int, int, int]  # M, N, K and L
    options: dict[str, str]  # those that its line sets


def suite(name: str | os.PathLike[str]) -> list[Case]:
    """The cases of a built-in suite, or a file of shapes."""
    made = Suite()
    _add(made, os.fsencode(name))
    return [
        Case(
            _describe(item.problem)[0].decode(),
            tuple(item.shape),
            dict(pair.split("=") for pair in item.options.decode().split()),
        )
        for item in made.items[: made.count]
    ]
