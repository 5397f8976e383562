"""The structs and enums of reference/ that the binding passes. A test holds them to the headers."""

from ctypes import POINTER, Structure, c_char, c_double, c_float, c_int, c_int64, c_void_p
from typing import Literal, get_args

Format = Literal["mxfp4", "nvfp4"]
FloatType = Literal["bf16", "f16", "f32", "f64"]

# In the order of their enums.
FORMATS: tuple[Format, ...] = get_args(Format)
FLOAT_TYPES: tuple[FloatType, ...] = get_args(FloatType)
UNSCALED, MULTIPLIES, DIVIDES = range(3)


class fp4_tensor_scale(Structure):
    _fields_ = (("scaling", c_int), ("value", c_float))


class fp4_matrix(Structure):
    _fields_ = (
        ("format", c_int),
        ("rows", c_int64),
        ("cols", c_int64),
        ("data", c_void_p),
        ("scales", c_void_p),
        ("tensor_scale", fp4_tensor_scale),
    )


class fp4_floats(Structure):
    _fields_ = (("type", c_int), ("rows", c_int64), ("cols", c_int64), ("values", c_void_p))


class fp4_product(Structure):
    _fields_ = (("a", fp4_matrix), ("b", fp4_matrix * 2), ("gated", c_int), ("out_type", c_int))


class fp4_bands(Structure):
    _fields_ = (("count", c_int64), ("values", c_void_p), ("ends", c_void_p))


class fp4_linear(Structure):
    _fields_ = (
        ("a", fp4_floats),
        ("b", fp4_matrix),
        ("bands", fp4_bands),
        ("bias", fp4_floats),
        ("out_type", c_int),
        ("a_scale", fp4_tensor_scale),
    )


class fp4_dense(Structure):
    _fields_ = (("product", POINTER(fp4_product)), ("linear", POINTER(fp4_linear)))


class fp4_experts(Structure):
    _fields_ = (
        ("matrix", fp4_matrix),
        ("scales", c_void_p),
        ("bands", c_int),
        ("bias", fp4_floats),
    )


class fp4_moe(Structure):
    _fields_ = (
        ("x", fp4_floats),
        ("experts", c_int64),
        ("top", c_int64),
        ("ids", c_void_p),
        ("weights", c_void_p),
        ("gate_up", fp4_experts),
        ("down", fp4_experts),
        ("activation", c_int),
        ("limit", c_float),
        ("interleaved", c_int),
        ("out_type", c_int),
    )


class fp4_extent(Structure):
    _fields_ = (("rows", c_int64), ("cols", c_int64), ("batches", c_int64))


class fp4_spread(Structure):
    _fields_ = (("largest", c_double), ("total", c_double), ("count", c_int64))


class fp4_line_error(Structure):
    _fields_ = (("mismatches", c_int64), ("absolute", fp4_spread))


class fp4_profile(Structure):
    _fields_ = (
        ("length", c_int64),
        ("width", c_int64),
        ("count", c_int64),
        ("lines", POINTER(fp4_line_error)),
    )


class fp4_difference(Structure):
    _fields_ = (("row", c_int64), ("col", c_int64), ("expected", c_double), ("got", c_double))


class fp4_comparison(Structure):
    _fields_ = (
        ("type", c_int),
        ("count", c_int64),
        ("bit_equal", c_int64),
        ("mismatches", c_int64),
        ("not_finite", c_int64),
        ("absolute", fp4_spread),
        ("relative", fp4_spread),
        ("ulps", fp4_spread),
        ("expected_magnitudes", c_double),
        ("got_magnitudes", c_double),
        ("worst", fp4_difference * 5),
        ("worst_count", c_int),
        ("by_row", fp4_profile),
        ("by_col", fp4_profile),
    )


class fp4_code_comparison(Structure):
    _fields_ = (("scales", c_int64), ("codes", c_int64), ("zero_signs", c_int64))


class fp4_diagnosis(Structure):
    _fields_ = (
        ("cause", c_int),
        ("finding", c_char * 256),
        ("evidence", c_char * 256),
        ("alternative", c_char * 256),
        ("advice", c_char * 256),
        ("recipes", c_int),
    )


class fp4_product_case(Structure):
    _fields_ = (
        ("product", fp4_product),
        ("floats", fp4_floats * 3),
        ("recipe", c_int),
        ("got", c_void_p),
    )


class fp4_dense_case(Structure):
    _fields_ = (
        ("dense", fp4_dense),
        ("got", c_void_p),
        ("operands", POINTER(fp4_product_case)),
        ("on_progress", c_void_p),
        ("context", c_void_p),
    )


class fp4_judgement(Structure):
    _fields_ = (
        ("verdict", c_int),
        ("outputs", c_int64),
        ("inexact", c_int64),
        ("modelled", c_int64),
        ("past_contest", c_int64),
        ("reason", c_char * 256),
    )
