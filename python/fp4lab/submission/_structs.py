"""The structs of experiments/harness/submission/contest.h and host.h."""

import ctypes
from ctypes import CFUNCTYPE, POINTER, c_char, c_char_p, c_int, c_int64, c_void_p

from fp4lab._library import Error

OK, INVALID, UNSUPPORTED = 0, 1, 2


class View(ctypes.Structure):
    _fields_ = (
        ("start", c_void_p),
        ("type", c_char_p),
        ("bytes", c_int64),
        ("rank", c_int64),
        ("sizes", c_int64 * 6),
        ("strides", c_int64 * 6),
    )


class Tuple(ctypes.Structure):
    _fields_ = (("count", c_int64), ("items", View * 10), ("output", View))


class Setting(ctypes.Structure):
    _fields_ = (
        ("file", c_char_p),
        ("variant", c_char_p),
        ("is_interpreted", c_int),
        ("wraps_casts", c_int),
        ("is_guarded", c_int),
        ("progress", POINTER(ctypes.c_uint)),
    )


class Report(ctypes.Structure):
    _fields_ = (("is_elsewhere", c_int), ("is_undecided", c_int), ("stand_ins", c_char * 160))


class Loaded(ctypes.Structure):
    _fields_ = (("stream", c_void_p), ("prepares", c_int), ("idea", c_char * 192))


CALLBACKS = {
    "load": CFUNCTYPE(c_int, POINTER(Setting), POINTER(Loaded), POINTER(Error)),
    "begin": CFUNCTYPE(c_int, POINTER(Error)),
    "prepare": CFUNCTYPE(c_int, POINTER(Tuple), POINTER(Error)),
    "call": CFUNCTYPE(c_int, POINTER(Tuple), c_void_p, POINTER(Report), POINTER(Error)),
    "deliver": CFUNCTYPE(c_int, c_void_p, POINTER(Error)),
}


class Host(ctypes.Structure):
    _fields_ = tuple(CALLBACKS.items())


def fitted(text: str, size: int) -> bytes:
    """One line of whole UTF-8 characters that leaves room for the NUL."""
    line = " ".join(text.replace("\0", " ").split())
    return line.encode(errors="replace")[: size - 1].decode(errors="ignore").encode()
