/* The kernels' gate, silu(x) * y. It uses only IEEE operations, so that one text serves the
 * device and the replay on the CPU, bit for bit. Compile it without contraction. */
#ifndef FP4_KERNELS_GATE_H
#define FP4_KERNELS_GATE_H

#include <math.h>
#include <stdint.h>
#include <string.h>

#ifdef __CUDACC__
#define FP4_ANYWHERE static inline __host__ __device__
#elif defined(__HIP__)
/* Without ROCm's headers, the C library's functions exist only on the host. */
#define FP4_ANYWHERE static inline __attribute__((host, device))
#define fmaf __builtin_fmaf
#define fmaxf __builtin_fmaxf
#define fabsf __builtin_fabsf
#define memcpy __builtin_memcpy
#else
#define FP4_ANYWHERE static inline
#endif

/* For an exponent from -126 to 127. */
FP4_ANYWHERE float fp4_gate_power_of_two(int32_t exponent) {
    uint32_t bits = (uint32_t)(exponent + 127) << 23;
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* e^r for |r| <= ln(2) / 2, by its series. */
FP4_ANYWHERE float fp4_gate_small_exp(float r) {
    float sum = fmaf(r, 1.0f / 720, 1.0f / 120);
    sum = fmaf(sum, r, 1.0f / 24);
    sum = fmaf(sum, r, 1.0f / 6);
    sum = fmaf(sum, r, 0.5f);
    sum = fmaf(sum, r, 1.0f);
    return fmaf(sum, r, 1.0f);
}

/* 1 / d for d in [1, 2]: a quadratic within 1 in 99, then two Newton steps. A GPU's division
 * costs twice as much, and branches. */
FP4_ANYWHERE float fp4_gate_reciprocal(float d) {
    float r = fmaf(fmaf(32.0f / 99, d, -144.0f / 99), d, 210.0f / 99);
    r = fmaf(fmaf(-d, r, 1.0f), r, r);
    return fmaf(fmaf(-d, r, 1.0f), r, r);
}

/* With e = exp(-|x|), silu(x) is x / (1 + e) for x >= 0 and x e / (1 + e) below. e is held as two
 * factors, and y enters between them, so that a result which bf16 can hold does not underflow on
 * the way. */
FP4_ANYWHERE float fp4_gate(float x, float y) {
    const float rounder = 12582912.0f; /* 1.5 * 2^23: adding it leaves an integer in the low bits */
    float z = fmaxf(-fabsf(x), -173.0f);
    float shifted = fmaf(z, 1.44269504f, rounder);
    float n = shifted - rounder;
    float r = fmaf(n, -1.42860677e-6f, fmaf(n, -0.693145752f, z)); /* z - n ln(2), in two parts */
    int32_t bits;
    memcpy(&bits, &shifted, sizeof bits);
    int32_t halvings = 0x4B400000 - bits;
    float e_first = fp4_gate_small_exp(r) * fp4_gate_power_of_two(-(halvings >> 1));
    float e_second = fp4_gate_power_of_two((halvings >> 1) - halvings);

    float sigmoid = fp4_gate_reciprocal(fmaf(e_first, e_second, 1.0f));
    return x < 0 ? x * e_first * sigmoid * y * e_second : x * sigmoid * y;
}

#endif
