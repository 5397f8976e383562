"""The structs of experiments/submission/tuple.h and host.h."""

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


class Loaded(ctypes.Structure):
    _fields_ = (("stream", c_void_p), ("prepares", c_int), ("idea", c_char * 192))


CALLBACKS = {
    "load": CFUNCTYPE(c_int, c_char_p, c_char_p, c_int, POINTER(Loaded), POINTER(Error)),
    "begin": CFUNCTYPE(c_int, POINTER(Error)),
    "prepare": CFUNCTYPE(c_int, POINTER(Tuple), POINTER(Error)),
    "call": CFUNCTYPE(c_int, POINTER(Tuple), c_void_p, POINTER(c_int), POINTER(Error)),
    "deliver": CFUNCTYPE(c_int, c_void_p, POINTER(Error)),
}


class Host(ctypes.Structure):
    _fields_ = tuple(CALLBACKS.items())


def fitted(text: str, size: int) -> bytes:
    """One line of whole UTF-8 characters that leaves room for the NUL."""
    line = " ".join(text.replace("\0", " ").split())
    return line.encode(errors="replace")[: size - 1].decode(errors="ignore").encode()
