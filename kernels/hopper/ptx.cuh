// The instructions that the kernels need from sm_80 on, behind names that say what they do.
#pragma once

#include <stdint.h>

#include "kernels/pairs.cuh"

#define FP4_DEVICE __device__ __forceinline__

namespace fp4 {

constexpr int WARP = 32;

// In a matrix instruction, a lane holds row `group` and the `quad_lane`th quarter of K.
FP4_DEVICE int lane() {
    return int(threadIdx.x % WARP);
}
FP4_DEVICE int group() {
    return lane() / 4;
}
FP4_DEVICE int quad_lane() {
    return lane() % 4;
}

// The broadcast tells the compiler that the whole warp has one value.
FP4_DEVICE int warp_index() {
    return __shfl_sync(~0U, int(threadIdx.x / WARP), 0);
}

// __syncthreads among the block's first warps.
FP4_DEVICE void sync_first_warps(int warps) {
    asm volatile("bar.sync 1, %0;" ::"r"(warps * WARP) : "memory");
}

// Overlapping launches. Before sm_90 kernels never overlap, and these do nothing.

FP4_DEVICE void let_successor_start() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.launch_dependents;");
#endif
}

FP4_DEVICE void wait_for_predecessor() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

// Into L2.
FP4_DEVICE void prefetch(const void *address) {
    asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

// Not ld.global.nc, which ptxas would move past the wait for the predecessor.
template <class T>
FP4_DEVICE T load_early(const void *address) {
    T v;
    if constexpr (sizeof(T) == 16)
        asm volatile("ld.global.v4.b32 {%0, %1, %2, %3}, [%4];"
                     : "=r"(v.x), "=r"(v.y), "=r"(v.z), "=r"(v.w)
                     : "l"(address));
    else
        asm volatile("ld.global.u16 %0, [%1];" : "=h"(v) : "l"(address));
    return v;
}

template <class Four>
FP4_DEVICE uint4 bits_of(Four four) {
    uint4 bits;
    static_assert(sizeof four == sizeof bits);
    memcpy(&bits, &four, sizeof bits);
    return bits;
}

// Shared memory, by its 32-bit addresses.

FP4_DEVICE uint32_t dynamic_shared() {
    extern __shared__ __align__(1024) uint8_t bytes[];
    return uint32_t(__cvta_generic_to_shared(bytes));
}

template <class T>
FP4_DEVICE T &shared_at(uint32_t address) {
    return *static_cast<T *>(__cvta_shared_to_generic(address));
}

// nvcc 13.0 never finishes compiling some unrolled stores through shared_at.
template <class Four>
FP4_DEVICE void store_shared(uint32_t address, Four four) {
    uint4 v = bits_of(four);
    asm volatile("st.shared.v4.b32 [%0], {%1, %2, %3, %4};" ::"r"(address), "r"(v.x), "r"(v.y),
                 "r"(v.z), "r"(v.w)
                 : "memory");
}

// Bits.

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

// The larger magnitude, under a sign that means nothing. NaN wins.
FP4_DEVICE uint32_t pair_larger(uint32_t a, uint32_t b) {
#if __CUDA_ARCH__ >= 860
    uint32_t result;
    asm("max.NaN.xorsign.abs.bf16x2 %0, %1, %2;" : "=r"(result) : "r"(a), "r"(b));
    return result;
#else
    return pair_max(a & twice(0x7FFF), b & twice(0x7FFF));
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
