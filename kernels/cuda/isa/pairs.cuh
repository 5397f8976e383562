// Two f32 rounded to nearest even, as bf16 or as f16, on any NVIDIA card.
#pragma once

#include <stdint.h>

namespace fp4 {

__device__ __forceinline__ uint32_t bf16_pair(float low, float high) {
    uint32_t result;
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(result) : "f"(high), "f"(low));
    return result;
}

__device__ __forceinline__ uint32_t f16_pair(float low, float high) {
    uint32_t result;
    asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(result) : "f"(high), "f"(low));
    return result;
}

} // namespace fp4
