/* The header of a .npy file: a Python dict literal. */
#ifndef FP4_EXPERIMENTS_TENSORS_NPY_HEADER_H
#define FP4_EXPERIMENTS_TENSORS_NPY_HEADER_H

#include "experiments/tensors/array.h"

/* Sets the array's type_name, rank and shape. */
fp4_status fp4_npy_header_parse(const char *text, int64_t length, fp4_array *array,
                                int *fortran_order, fp4_error *error);

#endif
