/* For clang-tidy only. Its analyser sees one file at a time, and would otherwise follow paths on
 * which fp4_fail returns FP4_OK. */
#ifndef FP4_MK_ANALYZER_H
#define FP4_MK_ANALYZER_H

#include "support/status.h"

static inline fp4_status fp4_as_given(fp4_status returned, fp4_status given) {
    (void)returned;
    return given;
}

#define fp4_fail(error, status, ...) fp4_as_given(fp4_fail(error, status, __VA_ARGS__), status)

#endif
