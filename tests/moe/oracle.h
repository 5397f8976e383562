/* A second opinion on a layer of finite values, in GMP's rationals and MPFR. */
#ifndef FP4_TESTS_MOE_ORACLE_H
#define FP4_TESTS_MOE_ORACLE_H

#include "reference/moe.h"

/* One token's h, [top, I], and its y. */
void oracle_token(const fp4_moe *moe, int64_t token, float *hidden, float *y);

#endif
