// HIP's and clang's scalar functions that the C library lacks. Where a card approximates, these
// are as exact as that library.
#pragma once

#include <math.h>

namespace fp4::model {

inline int saturated(float whole) {
    return isnan(whole) ? 0 : int(fmin(fmax(whole, -0x1p31), 0x1p31 - 1));
}

} // namespace fp4::model

#define FP4_MATH_FUNCTION(name, parameters, result)                                                \
    inline auto name parameters {                                                                  \
        return result;                                                                             \
    }
FP4_MATH_FUNCTION(__fdividef, (float x, float y), x / y)
FP4_MATH_FUNCTION(__frcp_rn, (float x), 1 / x)
FP4_MATH_FUNCTION(__fmaf_rn, (float x, float y, float z), fmaf(x, y, z))
FP4_MATH_FUNCTION(__float2int_rn, (float x), fp4::model::saturated(rintf(x)))
FP4_MATH_FUNCTION(__float2int_rd, (float x), fp4::model::saturated(floorf(x)))
FP4_MATH_FUNCTION(__float2int_ru, (float x), fp4::model::saturated(ceilf(x)))
FP4_MATH_FUNCTION(__float2int_rz, (float x), fp4::model::saturated(x))
FP4_MATH_FUNCTION(__ffs, (unsigned bits), unsigned(__builtin_ffs(int(bits))))
FP4_MATH_FUNCTION(__builtin_amdgcn_rcpf, (float x), 1 / x)
FP4_MATH_FUNCTION(__builtin_amdgcn_exp2f, (float x), exp2f(x))
FP4_MATH_FUNCTION(__builtin_amdgcn_logf, (float x), log2f(x))
FP4_MATH_FUNCTION(__builtin_amdgcn_ldexpf, (float x, int power), ldexpf(x, power))
FP4_MATH_FUNCTION(__builtin_amdgcn_fmed3f, (float x, float y, float z),
                  fmaxf(fminf(x, y), fminf(fmaxf(x, y), z)))
FP4_MATH_FUNCTION(__builtin_amdgcn_ubfe, (unsigned bits, unsigned start, unsigned width),
                  bits >> start % 32 & ((1U << width % 32) - 1))

// glibc declares these names, and keeps the functions to itself.
#define __expf(x) expf(x)
#define __exp2f(x) exp2f(x)
#define __logf(x) logf(x)
#define __log2f(x) log2f(x)
