#pragma once

#include "kernels/cdna4/model/narrow.hpp"

using __half = fp4::model::Narrow<FP4_F16>;
using __half2 = fp4::model::Two<__half>;
using half = __half;
using half2 = __half2;
FP4_NARROW_FUNCTIONS(__half, __half2, half)

inline __half __float2half_rn(float value) {
    return value;
}

inline __half2 __floats2half2_rn(float low, float high) {
    return {low, high};
}
