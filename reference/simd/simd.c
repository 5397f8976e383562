#include "reference/simd.h"

#include <stddef.h>

const char *fp4_isa_name(fp4_isa isa) {
    static const char *const names[FP4_ISA_COUNT] = {"portable C", "AVX2", "AVX-512 VNNI"};
    return names[isa];
}

const fp4_simd *fp4_simd_find(fp4_isa isa) {
#ifdef __x86_64__
    if (isa == FP4_AVX2 && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        return &fp4_avx2_loops;
    if (isa == FP4_AVX512_VNNI && __builtin_cpu_supports("avx512vnni") &&
        __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512vl"))
        return &fp4_avx512_loops;
#endif
    return isa == FP4_PORTABLE ? &fp4_portable_loops : NULL;
}

fp4_isa fp4_isa_best(void) {
    int isa = FP4_ISA_COUNT - 1;
    while (!fp4_simd_find((fp4_isa)isa))
        isa--;
    return (fp4_isa)isa;
}

const fp4_simd *fp4_simd_best(void) {
    return fp4_simd_find(fp4_isa_best());
}
