// Every instruction that the Blackwell kernels spell out. model/instructions.hpp has the same
// functions for the model. Addresses in shared and tensor memory are 32-bit numbers.
#pragma once

#include "kernels/blackwell/blackwell.h"
#include "kernels/cuda/isa/pairs.cuh"

namespace fp4::blackwell {

using fp4::bf16_pair, fp4::f16_pair;

// Threads.

FP4_DEVICE int thread_index() {
    return int(threadIdx.x);
}

FP4_DEVICE int block_index(int axis) {
    return int(axis == 0 ? blockIdx.x : axis == 1 ? blockIdx.y : blockIdx.z);
}

// For a whole warp. The shuffle tells the compiler that its lanes agree.
FP4_DEVICE int warp_index() {
    return __shfl_sync(~0U, thread_index() / 32, 0);
}

FP4_DEVICE void sync_block() {
    __syncthreads();
}

FP4_DEVICE void sync_warp() {
    __syncwarp();
}

// For a whole warp: true in one lane, always the same.
FP4_DEVICE bool elect() {
    uint32_t is_leader;
    asm volatile("{.reg .pred p; elect.sync _|p, 0xFFFFFFFF; selp.u32 %0, 1, 0, p;}"
                 : "=r"(is_leader));
    return is_leader;
}

// Shared memory and its barriers.

FP4_DEVICE uint32_t dynamic_shared() {
    extern __shared__ uint4 start[];
    return uint32_t(__cvta_generic_to_shared(start));
}

FP4_DEVICE void *shared_pointer(uint32_t address) {
    return __cvta_shared_to_generic(address);
}

// Lets the tensor cores see what this thread has written to shared memory.
FP4_DEVICE void publish_shared() {
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

FP4_DEVICE void init_barrier(uint32_t barrier, uint32_t arrivals) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(barrier), "r"(arrivals)
                 : "memory");
}

// Lets copies and commits see the barriers that this thread has initialised.
FP4_DEVICE void publish_barriers() {
    asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
    publish_shared();
}

FP4_DEVICE void arrive(uint32_t barrier) {
    asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(barrier) : "memory");
}

// The phase then also waits for that many bytes of copies.
FP4_DEVICE void arrive_expecting(uint32_t barrier, uint32_t bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier), "r"(bytes)
                 : "memory");
}

// Whether the last phase to complete had this parity. A new barrier answers yes to 1.
FP4_DEVICE bool has_passed(uint32_t barrier, uint32_t parity) {
    uint32_t passed;
    asm volatile("{.reg .pred p; mbarrier.test_wait.parity.shared::cta.b64 p, [%1], %2;"
                 "selp.u32 %0, 1, 0, p;}"
                 : "=r"(passed)
                 : "r"(barrier), "r"(parity)
                 : "memory");
    return passed;
}

FP4_DEVICE void await(uint32_t barrier, uint32_t parity) {
    for (uint32_t passed = 0; !passed;)
        asm volatile("{.reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2;"
                     "selp.u32 %0, 1, 0, p;}"
                     : "=r"(passed)
                     : "r"(barrier), "r"(parity)
                     : "memory");
}

// TMA. Addresses and sizes are multiples of 16.

FP4_DEVICE void prefetch_bytes(const void *from, uint32_t bytes) {
    asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(__cvta_generic_to_global(from)),
                 "r"(bytes)
                 : "memory");
}

FP4_DEVICE void copy_bytes(uint32_t to, const void *from, uint32_t bytes, uint32_t barrier) {
    asm volatile(
        "cp.async.bulk.shared::cta.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::"r"(
            to),
        "l"(__cvta_generic_to_global(from)), "r"(bytes), "r"(barrier)
        : "memory");
}

FP4_DEVICE void copy_box(uint32_t to, const fp4_tensor_map_bytes &map, int x, int y, int z,
                         uint32_t barrier) {
    asm volatile("cp.async.bulk.tensor.3d.shared::cta.global.mbarrier::complete_tx::bytes"
                 " [%0], [%1, {%2, %3, %4}], [%5];" ::"r"(to),
                 "l"(&map), "r"(x), "r"(y), "r"(z), "r"(barrier)
                 : "memory");
}

// sm_100a: tensor memory. An address is lane << 16 | column.

// For a whole warp, once in a block. The address is written to shared memory at `result`.
FP4_DEVICE void allocate_columns(uint32_t result, uint32_t columns) {
    asm volatile("tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32 [%0], %1;" ::"r"(result),
                 "r"(columns)
                 : "memory");
    asm volatile("tcgen05.relinquish_alloc_permit.cta_group::1.sync.aligned;" ::: "memory");
}

FP4_DEVICE void free_columns(uint32_t address, uint32_t columns) {
    asm volatile("tcgen05.dealloc.cta_group::1.sync.aligned.b32 %0, %1;" ::"r"(address),
                 "r"(columns)
                 : "memory");
}

// A barrier orders two threads' work on tensor memory only between these two.
FP4_DEVICE void fence_before_sync() {
    asm volatile("tcgen05.fence::before_thread_sync;" ::: "memory");
}

FP4_DEVICE void fence_after_sync() {
    asm volatile("tcgen05.fence::after_thread_sync;" ::: "memory");
}

// One `blocked` tile of 512 bytes into 4 columns.
FP4_DEVICE void copy_scales(uint32_t to, uint64_t from) {
    asm volatile("tcgen05.cp.cta_group::1.32x128b.warpx4 [%0], %1;" ::"r"(to), "l"(from)
                 : "memory");
}

#define FP4_TENSOR_MULTIPLY(kind)                                                                  \
    asm volatile(                                                                                  \
        "{.reg .pred p; setp.ne.u32 p, %6, 0;"                                                     \
        "tcgen05.mma.cta_group::1.kind::" kind " [%0], %1, %2, %3, [%4], [%5], p;}" ::"r"(sums),   \
        "l"(a), "l"(b), "r"(instruction), "r"(a_scales), "r"(b_scales), "r"(uint32_t(accumulates)) \
        : "memory")

template <fp4_format FORMAT>
FP4_DEVICE void tensor_multiply(uint32_t sums, uint64_t a, uint64_t b, uint32_t instruction,
                                uint32_t a_scales, uint32_t b_scales, bool accumulates) {
    if constexpr (FORMAT == FP4_NVFP4)
        FP4_TENSOR_MULTIPLY("mxf4nvf4.block_scale.scale_vec::4X");
    else
        FP4_TENSOR_MULTIPLY("mxf4.block_scale.scale_vec::2X");
}

// Arrives on the barrier once this thread's copies and multiplies so far are done.
FP4_DEVICE void commit(uint32_t barrier) {
    asm volatile(
        "tcgen05.commit.cta_group::1.mbarrier::arrive::one.shared::cluster.b64 [%0];" ::"r"(barrier)
        : "memory");
}

#define FP4_FOUR(mode, to, i)                                                                      \
    mode((to)[i]), mode((to)[(i) + 1]), mode((to)[(i) + 2]), mode((to)[(i) + 3])
#define FP4_SIXTEEN(mode, to)                                                                      \
    FP4_FOUR(mode, to, 0), FP4_FOUR(mode, to, 4), FP4_FOUR(mode, to, 8), FP4_FOUR(mode, to, 12)

// For a whole warp: each lane takes 16 columns of its own lane of tensor memory.
FP4_DEVICE void load_columns(float (&to)[16], uint32_t address) {
    asm volatile("tcgen05.ld.sync.aligned.32x32b.x16.b32"
                 " {%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15}, [%16];"
                 : FP4_SIXTEEN("=f", to)
                 : "r"(address)
                 : "memory");
}

// It names the registers, or the compiler could use them before the wait.
template <int COUNT>
FP4_DEVICE void await_loads(float (&loaded)[COUNT][16]) {
    asm volatile("tcgen05.wait::ld.sync.aligned;" ::: "memory");
#pragma unroll
    for (auto &values : loaded)
        asm volatile("" : FP4_SIXTEEN("+f", values));
}

// sm_120a: matrices in a warp's registers.

// Each lane names a row of 16 bytes; lanes 8 i to 8 i + 7 those that go to register i.
FP4_DEVICE void load_matrices(uint32_t (&to)[4], uint32_t row) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : FP4_FOUR("=r", to, 0)
                 : "r"(row)
                 : "memory");
}

#define FP4_WARP_MULTIPLY(vector, type)                                                            \
    asm volatile("mma.sync.aligned.kind::mxf4nvf4.block_scale.scale_vec::" vector                  \
                 ".m16n8k64.row.col.f32.e2m1.e2m1.f32." type                                       \
                 " {%0, %1, %2, %3}, {%4, %5, %6, %7},"                                            \
                 " {%8, %9}, {%0, %1, %2, %3}, {%10}, {0, 0}, {%11}, {0, 0};"                      \
                 : FP4_FOUR("+f", sums, 0)                                                         \
                 : FP4_FOUR("r", a, 0), "r"(b_low), "r"(b_high), "r"(a_scales), "r"(b_scales))

// 16x8x64. The scales are the low bytes of their words.
template <fp4_format FORMAT>
FP4_DEVICE void warp_multiply(float (&sums)[4], const uint32_t (&a)[4], uint32_t b_low,
                              uint32_t b_high, uint32_t a_scales, uint32_t b_scales) {
    if constexpr (FORMAT == FP4_NVFP4)
        FP4_WARP_MULTIPLY("4X", "ue4m3");
    else
        FP4_WARP_MULTIPLY("2X", "ue8m0");
}

// The conversion to FP4, to nearest even, and accesses of 16 bytes.

// Saturates. Each instruction puts its first source in the high nibble.
FP4_DEVICE uint32_t to_e2m1(const float (&values)[8]) {
    uint32_t word;
    asm("{.reg .b8 b0, b1, b2, b3;"
        "cvt.rn.satfinite.e2m1x2.f32 b0, %2, %1; cvt.rn.satfinite.e2m1x2.f32 b1, %4, %3;"
        "cvt.rn.satfinite.e2m1x2.f32 b2, %6, %5; cvt.rn.satfinite.e2m1x2.f32 b3, %8, %7;"
        "mov.b32 %0, {b0, b1, b2, b3};}"
        : "=r"(word)
        : FP4_FOUR("f", values, 0), FP4_FOUR("f", values, 4));
    return word;
}

FP4_DEVICE void load_words(uint32_t *to, const void *from) {
    uint4 words = *static_cast<const uint4 *>(from);
    to[0] = words.x, to[1] = words.y, to[2] = words.z, to[3] = words.w;
}

FP4_DEVICE void store_words(void *to, const uint32_t *from) {
    *static_cast<uint4 *>(to) = {from[0], from[1], from[2], from[3]};
}

} // namespace fp4::blackwell
