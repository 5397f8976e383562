/* A second opinion that shares no arithmetic with the reference: GMP's rationals for the sums, and
 * MPFR for the gate and the rounding. */
#ifndef FP4_TESTS_REFERENCE_ORACLE_H
#define FP4_TESTS_REFERENCE_ORACLE_H

#include "reference/linear.h"

float oracle_output(const fp4_product *product, int64_t row, int64_t col);
float oracle_linear(const fp4_linear *linear, int64_t row, int64_t col);

/* One dequantized element. A zero comes without its sign. */
float oracle_element(const fp4_matrix *matrix, int64_t row, int64_t col, fp4_dtype type);

#endif
