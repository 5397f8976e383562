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

// Counts this warp in at a meeting of `warps`, for which only those that join it wait.
FP4_DEVICE void pass_meeting(int warps) {
    asm volatile("bar.arrive 2, %0;" ::"r"(warps * WARP) : "memory");
}
FP4_DEVICE void join_meeting(int warps) {
    asm volatile("bar.sync 2, %0;" ::"r"(warps * WARP) : "memory");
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
FP4_DEVICE uint4 load_early(const void *address) {
    uint4 v;
    asm volatile("ld.global.v4.b32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(v.x), "=r"(v.y), "=r"(v.z), "=r"(v.w)
                 : "l"(address));
    return v;
}

// The same for one or two scales.
template <int BYTES>
FP4_DEVICE uint32_t load_scales_early(const void *address) {
    uint32_t v;
    if constexpr (BYTES == 2)
        asm volatile("ld.global.u16 %0, [%1];" : "=r"(v) : "l"(address));
    else
        asm volatile("ld.global.u8 %0, [%1];" : "=r"(v) : "l"(address));
    return v;
}

// The same from a long row, whose next steps it also brings into L2.
FP4_DEVICE uint4 load_early_along_row(const void *address) {
    uint4 v;
    asm volatile("ld.global.L2::256B.v4.b32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(v.x), "=r"(v.y), "=r"(v.z), "=r"(v.w)
                 : "l"(address));
    return v;
}

// For a pointer that has been through hold_here, of which the compiler no longer knows the space.
FP4_DEVICE void store_global(void *address, uint32_t v) {
    asm volatile("st.global.b32 [%0], %1;" ::"l"(address), "r"(v) : "memory");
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

// nvcc 13.0 never finishes compiling some unrolled accesses through shared_at, so these two
// stand in there.

template <class Four>
FP4_DEVICE Four load_shared(uint32_t address) {
    uint4 v;
    asm volatile("ld.shared.v4.b32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(v.x), "=r"(v.y), "=r"(v.z), "=r"(v.w)
                 : "r"(address)
                 : "memory");
    Four four;
    memcpy(&four, &v, sizeof four);
    return four;
}

template <class Four>
FP4_DEVICE void store_shared(uint32_t address, Four four) {
    uint4 v = bits_of(four);
    asm volatile("st.shared.v4.b32 [%0], {%1, %2, %3, %4};" ::"r"(address), "r"(v.x), "r"(v.y),
                 "r"(v.z), "r"(v.w)
                 : "memory");
}

// 16 bytes, which are there after this thread's next await_copies.
FP4_DEVICE void copy_to_shared(uint32_t to, const void *from) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(to), "l"(from) : "memory");
}

FP4_DEVICE void await_copies() {
    asm volatile("cp.async.wait_all;" ::: "memory");
}

// Flags between blocks, in global memory. What was written before one is set can be read after
// it is seen.

// For all that the warp has written.
FP4_DEVICE void raise_flag(uint32_t *flag) {
    __syncwarp();
    asm volatile("st.release.gpu.global.u32 [%0], 1;" ::"l"(flag) : "memory");
}

// The whole warp calls it. With the vote, the compiler knows that the warp stays together.
FP4_DEVICE void await_flag(const uint32_t *flag) {
    uint32_t seen = 0;
    do
        asm volatile("ld.acquire.gpu.global.u32 %0, [%1];" : "=r"(seen) : "l"(flag) : "memory");
    while (!__all_sync(~0U, seen));
}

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

// Keeps the compiler, though not the assembler, from computing an operand after this point.
FP4_DEVICE void pin(uint4 &v) {
    asm volatile("" : "+r"(v.x), "+r"(v.y), "+r"(v.z), "+r"(v.w)::"memory");
}

template <class Values>
FP4_DEVICE void overwrite_from_shared(uint32_t address, Values &values) {
#pragma unroll
    for (int i = 0; i < int(sizeof values); i += 4) {
        uint32_t word;
        asm volatile("ld.volatile.shared.u32 %0, [%1];" : "=r"(word) : "r"(address));
        memcpy(reinterpret_cast<char *>(&values) + i, &word, sizeof word);
    }
}

// Whatever makes these values is issued before this point, and whatever uses them after it. That
// lets a wait hide work, which ptxas would otherwise put off until its result is needed. It takes a
// loop that might change them and never runs: `zero` is 0 without the compiler knowing.
template <class... Values>
FP4_DEVICE void hold_here(uint32_t zero, Values &...values) {
#pragma unroll 1
    for (; zero > 0; zero >>= 1)
        (overwrite_from_shared(zero, values), ...);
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
