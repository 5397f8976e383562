/* An n-dimensional array as a file stores it, before its role gives the bytes a meaning. */
#ifndef FP4_EXPERIMENTS_TENSORS_ARRAY_H
#define FP4_EXPERIMENTS_TENSORS_ARRAY_H

#include "reference/formats.h"

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "tensor files are read in place, which needs a little-endian host"
#endif

#define FP4_MAX_RANK 8
#define FP4_MAX_ELEMENTS (INT64_C(1) << 48) /* so that no later size product can overflow */

/* The first four have the values of fp4_dtype, so a cast converts one. */
typedef enum fp4_element {
    FP4_ELEMENT_BF16 = FP4_BF16,
    FP4_ELEMENT_F16 = FP4_F16,
    FP4_ELEMENT_F32 = FP4_F32,
    FP4_ELEMENT_F64 = FP4_F64,
    FP4_ELEMENT_BITS16, /* 16-bit integers, or NumPy's V2: the bits of bf16 or f16 */
    FP4_ELEMENT_U8,     /* signed bytes too */
    FP4_ELEMENT_V1,     /* how NumPy saves a one-byte type of ml_dtypes */
    FP4_ELEMENT_E4M3,
    FP4_ELEMENT_E8M0,
    FP4_ELEMENT_F4,         /* E2M1, two to a byte */
    FP4_ELEMENT_WORD,       /* 32-bit integers, which may hold eight codes each */
    FP4_ELEMENT_I64,        /* experts' ids */
    FP4_ELEMENT_GGUF_MXFP4, /* codes and scales interleaved */
    FP4_ELEMENT_GGUF_NVFP4,
    FP4_ELEMENT_OTHER /* can be listed, but not loaded */
} fp4_element;

/* A view, in C order and the host's byte order, at any alignment. */
typedef struct fp4_array {
    fp4_element element;
    int rank;
    int64_t shape[FP4_MAX_RANK];
    const void *values;
    char type_name[16]; /* as the file spells it; writers ignore it */
} fp4_array;

/* Fails unless the product of the sizes, with any zeros left out, is within FP4_MAX_ELEMENTS. */
fp4_status fp4_array_validate(const fp4_array *array, fp4_error *error);

int64_t fp4_array_count(const fp4_array *array);
int64_t fp4_array_cols(const fp4_array *array);  /* the last size; 1 for a scalar */
int64_t fp4_array_rows(const fp4_array *array);  /* the product of the others */
int64_t fp4_array_bytes(const fp4_array *array); /* 0 for FP4_ELEMENT_OTHER */

typedef struct fp4_shape_text {
    char text[FP4_MAX_RANK * 22 + 3];
} fp4_shape_text;

fp4_shape_text fp4_array_shape_text(const fp4_array *array); /* such as "[4, 32]" */

#endif
