// Loads and stores that have to be a certain instruction, or stay at a certain point.
#pragma once

#include "kernels/cuda/isa/threads.cuh"

namespace fp4 {

// How L2 treats the lines that a load brings: the bits that createpolicy gives, which as a kernel's
// parameter take no register. Weights that are read once should be evicted first. They then
// stream faster, and do not push out the activations.
enum CachePolicy : uint64_t { NO_HINT = 0x1000'0000'0000'0000, READ_ONCE = 0x12F0'0000'0000'0000 };

// Into L2.
FP4_DEVICE void prefetch(const void *address) {
    asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

constexpr int LINE_BYTES = 128;

// Drops a line from L2 without writing it to memory. Its bytes are then undefined.
FP4_DEVICE void discard_line(const void *line) {
    asm volatile("discard.global.L2 [%0], %1;" ::"l"(line), "n"(LINE_BYTES) : "memory");
}

// Not ld.global.nc, which ptxas would move past the wait for the predecessor.
FP4_DEVICE uint4 load_early(const void *address, CachePolicy policy = NO_HINT) {
    uint4 v;
    asm volatile("ld.global.L2::cache_hint.v4.b32 {%0, %1, %2, %3}, [%4], %5;"
                 : "=r"(v.x), "=r"(v.y), "=r"(v.z), "=r"(v.w)
                 : "l"(address), "l"(policy));
    return v;
}

// The same for 1, 2 or 4 bytes.
template <int BYTES>
FP4_DEVICE uint32_t load_scales_early(const void *address, CachePolicy policy = NO_HINT) {
    uint32_t v;
    asm volatile("ld.global.L2::cache_hint.u%3 %0, [%1], %2;"
                 : "=r"(v)
                 : "l"(address), "l"(policy), "n"(8 * BYTES));
    return v;
}

// The same from a long row, whose next steps it also brings into L2.
FP4_DEVICE uint4 load_early_along_row(const void *address, CachePolicy policy) {
    uint4 v;
    asm volatile("ld.global.L2::cache_hint.L2::256B.v4.b32 {%0, %1, %2, %3}, [%4], %5;"
                 : "=r"(v.x), "=r"(v.y), "=r"(v.z), "=r"(v.w)
                 : "l"(address), "l"(policy));
    return v;
}

// For a pointer that has been through hold_here, of which the compiler no longer knows the space.
FP4_DEVICE void store_global(void *address, uint32_t v) {
    asm volatile("st.global.b32 [%0], %1;" ::"l"(address), "r"(v) : "memory");
}

// Not a branch, after which ptxas would no longer know that the warp is together.
FP4_DEVICE void store_global_if(bool condition, void *address, uint32_t v) {
    asm volatile(
        "{ .reg .pred p; setp.ne.u32 p, %2, 0; @p st.global.b32 [%0], %1; }" ::"l"(address), "r"(v),
        "r"(uint32_t(condition))
        : "memory");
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

// The same, or 16 zeros if the bytes are not there. A group is the copies since the last one.
FP4_DEVICE void copy_to_shared_or_zero(uint32_t to, const void *from, bool is_there) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(to), "l"(from),
                 "r"(is_there ? 16 : 0)
                 : "memory");
}

FP4_DEVICE void end_copy_group() {
    asm volatile("cp.async.commit_group;" ::: "memory");
}

template <int PENDING>
FP4_DEVICE void await_copy_groups() {
    asm volatile("cp.async.wait_group %0;" ::"n"(PENDING) : "memory");
}

// ldmatrix: 8 x 8 matrices of 16-bit values. Lane 8 i + r points at row r of matrix i, and every
// lane gets a pair of each matrix's row `group`, or transposed, of its column `group`.

FP4_DEVICE uint4 load_matrices(uint32_t address) {
    uint4 v;
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(v.x), "=r"(v.y), "=r"(v.z), "=r"(v.w)
                 : "r"(address)
                 : "memory");
    return v;
}

template <int COUNT>
FP4_DEVICE void load_transposed_matrices(uint32_t address, uint32_t (&v)[COUNT]) {
    if constexpr (COUNT == 1)
        asm volatile("ldmatrix.sync.aligned.m8n8.x1.trans.shared.b16 {%0}, [%1];"
                     : "=r"(v[0])
                     : "r"(address)
                     : "memory");
    else if constexpr (COUNT == 2)
        asm volatile("ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {%0, %1}, [%2];"
                     : "=r"(v[0]), "=r"(v[1])
                     : "r"(address)
                     : "memory");
    else
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(v[0]), "=r"(v[1]), "=r"(v[2]), "=r"(v[3])
                     : "r"(address)
                     : "memory");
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

// Keeping work in its place.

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

} // namespace fp4
