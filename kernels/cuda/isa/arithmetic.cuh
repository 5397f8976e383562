// The instructions that compute, from sm_80 on, behind names that say what they do.
#pragma once

#include "kernels/cuda/isa/accesses.cuh"
#include "kernels/cuda/isa/pairs.cuh"

namespace fp4 {

// Bits.

// That it takes to number `count` things from 0.
FP4_DEVICE int bits_to_count(int count) {
    return 32 - __clz(count - 1);
}

// From `ones` where the mask is set, and from `zeros` elsewhere.
FP4_DEVICE uint32_t select_bits(uint32_t mask, uint32_t ones, uint32_t zeros) {
    uint32_t result;
    asm("lop3.b32 %0, %1, %2, %3, 0xE4;" : "=r"(result) : "r"(ones), "r"(zeros), "r"(mask));
    return result;
}

// Each nibble of `selector` picks one of the eight bytes. With its top bit set, it picks eight
// copies of that byte's top bit.
FP4_DEVICE uint32_t permute(uint32_t low, uint32_t high, uint32_t selector) {
    uint32_t result;
    asm("prmt.b32 %0, %1, %2, %3;" : "=r"(result) : "r"(low), "r"(high), "r"(selector));
    return result;
}

FP4_DEVICE uint32_t word_of(const uint4 &words, int index) {
    if (index < 2)
        return index == 0 ? words.x : words.y;
    return index == 2 ? words.z : words.w;
}

// Pairs of bf16, held as 32 bits. Subnormals are kept.

__host__ __device__ constexpr uint32_t twice(uint32_t half) {
    return half * 0x10001U;
}
__host__ __device__ constexpr uint32_t power_of_two(int exponent) {
    return twice(uint32_t(exponent + 127) << 7);
}

FP4_DEVICE uint32_t pair_fma(uint32_t a, uint32_t b, uint32_t c) {
    uint32_t result;
    asm("fma.rn.bf16x2 %0, %1, %2, %3;" : "=r"(result) : "r"(a), "r"(b), "r"(c));
    return result;
}

FP4_DEVICE uint32_t pair_mul(uint32_t a, uint32_t b) {
    return pair_fma(a, b, twice(0x8000)); // adding -0 changes nothing, not even a zero's sign
}

// NaN wins.
FP4_DEVICE uint32_t pair_max(uint32_t a, uint32_t b) {
    uint32_t result;
    asm("max.NaN.bf16x2 %0, %1, %2;" : "=r"(result) : "r"(a), "r"(b));
    return result;
}

// The larger magnitude. NaN wins. From sm_86 on, its sign is the product of theirs.
FP4_DEVICE uint32_t pair_larger(uint32_t a, uint32_t b) {
#if __CUDA_ARCH__ >= 860
    uint32_t result;
    asm("max.NaN.xorsign.abs.bf16x2 %0, %1, %2;" : "=r"(result) : "r"(a), "r"(b));
    return result;
#else
    return pair_max(a & twice(0x7FFF), b & twice(0x7FFF));
#endif
}

// With the sign of `a`, and at least the magnitude of `least`, which is positive. NaN wins.
FP4_DEVICE uint32_t pair_at_least(uint32_t a, uint32_t least) {
#if __CUDA_ARCH__ >= 860
    return pair_larger(a, least);
#else
    return select_bits(twice(0x8000), a, pair_larger(a, least));
#endif
}

FP4_DEVICE uint32_t pair_min(uint32_t a, uint32_t b) {
    uint32_t result;
    asm("min.bf16x2 %0, %1, %2;" : "=r"(result) : "r"(a), "r"(b));
    return result;
}

FP4_DEVICE uint32_t pair_abs(uint32_t a) {
    uint32_t result;
    asm("abs.bf16x2 %0, %1;" : "=r"(result) : "r"(a));
    return result;
}

// Written so, these two become modifiers of the instruction that uses them.

FP4_DEVICE uint32_t low_twice(uint32_t a) {
    uint32_t result;
    asm("{ .reg .b16 l, h; mov.b32 {l, h}, %1; mov.b32 %0, {l, l}; }" : "=r"(result) : "r"(a));
    return result;
}

FP4_DEVICE uint32_t high_twice(uint32_t a) {
    uint32_t result;
    asm("{ .reg .b16 l, h; mov.b32 {l, h}, %1; mov.b32 %0, {h, h}; }" : "=r"(result) : "r"(a));
    return result;
}

// Of an 8 x 8 matrix of 16-bit values, in which a lane holds a pair of row `group`.
FP4_DEVICE uint32_t transpose(uint32_t pair) {
    uint32_t result;
    asm volatile("movmatrix.sync.aligned.m8n8.trans.b16 %0, %1;" : "=r"(result) : "r"(pair));
    return result;
}

// sums += left [16 x 16] times right [16 x 8], in bf16.
FP4_DEVICE void mma(float (&sums)[4], uint4 left, uint32_t right0, uint32_t right1) {
    asm("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 "
        "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(left.x), "r"(left.y), "r"(left.z), "r"(left.w), "r"(right0), "r"(right1));
}

// sums += left [16 x 32] times right [32 x 8], in int8.
FP4_DEVICE void mma(int (&sums)[4], uint4 left, uint32_t right0, uint32_t right1) {
    asm("mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 "
        "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3])
        : "r"(left.x), "r"(left.y), "r"(left.z), "r"(left.w), "r"(right0), "r"(right1));
}

FP4_DEVICE uint64_t nanoseconds() {
    uint64_t now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    return now;
}

} // namespace fp4
