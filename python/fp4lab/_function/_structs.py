"""The structs of the two function.h in experiments/, of signature.h and of suite.h."""

import ctypes
from ctypes import (
    CFUNCTYPE,
    POINTER,
    c_char,
    c_char_p,
    c_double,
    c_int,
    c_int64,
    c_uint64,
    c_void_p,
)

from fp4lab._library import Error
from fp4lab._structs import fp4_diagnosis
from fp4lab.submission._structs import Host

WEIGHT, ACTIVATION, OUTPUT = range(3)


class Argument(ctypes.Structure):
    _fields_ = (
        ("name", c_char * 48),
        ("literal", c_char * 32),
        ("type", c_char_p),
        ("start", c_void_p),
        ("bytes", c_int64),
        ("rank", c_int64),
        ("sizes", c_int64 * 3),
        ("role", c_int),
        ("is_keyword", c_int),
        ("is_uniform", c_int),
    )


class Arguments(ctypes.Structure):
    _fields_ = (("count", c_int64), ("items", Argument * 32))


class Abilities(ctypes.Structure):
    _fields_ = (("is_function", c_int), ("is_general", c_int), ("keywords", c_char * 1024))


LISTS = ("suites", "shapes", "data", "protocols", "options", "beside")


class Options(ctypes.Structure):
    _fields_ = (
        *((name, c_char_p) for name in ("problem", "name", "idea")),
        *((name, POINTER(c_char_p)) for name in LISTS),
        ("csv", c_char_p),
        ("seed", c_uint64),
        ("seconds", c_double),
        ("stream", c_void_p),
        ("appends", c_int),
        ("prepares", c_int),
        ("abilities", Abilities),
    )


class SuiteItem(ctypes.Structure):
    _fields_ = (("problem", c_int), ("shape", c_int64 * 4), ("options", c_char * 96))


class Suite(ctypes.Structure):
    _fields_ = (("count", c_int), ("items", SuiteItem * 16384))


OUTCOME_FAULTS = 2
TAKE = CFUNCTYPE(c_int, POINTER(Arguments), POINTER(Error))
REPORT = CFUNCTYPE(c_int, c_char_p, POINTER(fp4_diagnosis), POINTER(Error))


class FunctionHost(ctypes.Structure):
    _fields_ = (("calls", Host), ("take", TAKE), ("report", REPORT))


class QuantizerCall(ctypes.Structure):
    _fields_ = (
        *((name, c_int64) for name in ("rows", "cols")),
        *((name, c_void_p) for name in ("values", "data", "scales", "tensor_scale")),
        ("is_timed", c_int),
    )


class QuantizerCase(ctypes.Structure):
    _fields_ = (
        *((name, c_int64) for name in ("rows", "cols")),
        *((name, c_char_p) for name in ("kind", "target", "device", "verdict", "note")),
        *((name, c_double) for name in ("median_us", "floor_us")),
    )


QUANTIZE = CFUNCTYPE(c_int, POINTER(QuantizerCall), POINTER(Error))
JUDGED = CFUNCTYPE(c_int, POINTER(QuantizerCase), POINTER(Error))


class QuantizerHost(ctypes.Structure):
    _fields_ = (("call", QUANTIZE), ("report", JUDGED))
