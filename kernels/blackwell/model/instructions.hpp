// The instructions of ptx.cuh, as calls to the model. That file says what each does.
#pragma once

#include "kernels/blackwell/model/interface.h"
#include "kernels/model/hooks.hpp"

namespace fp4::blackwell {

FP4_UNWATCHED inline int execute(fp4_sm_op op) {
    FP4_LEAVE(static_cast<const fp4_sm_services *>(served->services)->execute, &op);
    return op.result;
}

FP4_UNWATCHED inline int thread_index() {
    return model::running->index;
}

FP4_UNWATCHED inline int block_index(int axis) {
    return int(model::running->block[axis]);
}

inline int warp_index(FP4_SITE) {
    execute({.opcode = FP4_SM_SYNC_WARP, .site = site});
    return thread_index() / FP4_SM_WARP;
}

inline void sync_block(FP4_SITE) {
    execute({.opcode = FP4_SM_SYNC_BLOCK, .site = site});
}

inline void sync_warp(FP4_SITE) {
    execute({.opcode = FP4_SM_SYNC_WARP, .site = site});
}

inline bool elect(FP4_SITE) {
    return execute({.opcode = FP4_SM_ELECT, .site = site});
}

inline uint32_t dynamic_shared() {
    return FP4_SM_SHARED_START;
}

FP4_UNWATCHED inline void *shared_pointer(uint32_t address) {
    return static_cast<char *>(model::running->shared) - FP4_SM_SHARED_START + address;
}

inline void publish_shared(FP4_SITE) {
    execute({.opcode = FP4_SM_PROXY_FENCE, .site = site});
}

inline void init_barrier(uint32_t barrier, uint32_t arrivals, FP4_SITE) {
    execute({.opcode = FP4_SM_INIT_BARRIER, .site = site, .barrier = barrier, .count = arrivals});
}

inline void publish_barriers(FP4_SITE) {
    publish_shared(site);
}

inline void arrive_expecting(uint32_t barrier, uint32_t bytes, FP4_SITE) {
    execute({.opcode = FP4_SM_ARRIVE, .site = site, .barrier = barrier, .count = bytes});
}

inline void arrive(uint32_t barrier, FP4_SITE) {
    arrive_expecting(barrier, 0, site);
}

inline bool has_passed(uint32_t barrier, uint32_t parity, FP4_SITE) {
    return execute({.opcode = FP4_SM_TEST, .site = site, .barrier = barrier, .count = parity});
}

inline void await(uint32_t barrier, uint32_t parity, FP4_SITE) {
    execute({.opcode = FP4_SM_AWAIT, .site = site, .barrier = barrier, .count = parity});
}

inline void prefetch_bytes(const void *from, uint32_t bytes, FP4_SITE) {
    execute({.opcode = FP4_SM_PREFETCH, .site = site, .count = bytes, .global = from});
}

inline void copy_bytes(uint32_t to, const void *from, uint32_t bytes, uint32_t barrier, FP4_SITE) {
    execute({.opcode = FP4_SM_COPY_BYTES,
             .site = site,
             .shared = to,
             .barrier = barrier,
             .count = bytes,
             .global = from});
}

inline void copy_box(uint32_t to, const fp4_tensor_map_bytes &map, int x, int y, int z,
                     uint32_t barrier, FP4_SITE) {
    execute({.opcode = FP4_SM_COPY_BOX,
             .site = site,
             .shared = to,
             .barrier = barrier,
             .global = &map,
             .place = {x, y, z}});
}

inline void allocate_columns(uint32_t result, uint32_t columns, FP4_SITE) {
    execute({.opcode = FP4_SM_ALLOCATE, .site = site, .shared = result, .count = columns});
}

inline void free_columns(uint32_t address, uint32_t columns, FP4_SITE) {
    execute({.opcode = FP4_SM_FREE, .site = site, .tensor = address, .count = columns});
}

inline void fence_before_sync(FP4_SITE) {
    execute({.opcode = FP4_SM_FENCE_BEFORE_SYNC, .site = site});
}

inline void fence_after_sync(FP4_SITE) {
    execute({.opcode = FP4_SM_FENCE_AFTER_SYNC, .site = site});
}

inline void copy_scales(uint32_t to, uint64_t from, FP4_SITE) {
    execute({.opcode = FP4_SM_TENSOR_COPY, .site = site, .tensor = to, .matrices = {from}});
}

template <fp4_format FORMAT>
inline void tensor_multiply(uint32_t sums, uint64_t a, uint64_t b, uint32_t instruction,
                            uint32_t a_scales, uint32_t b_scales, bool accumulates, FP4_SITE) {
    execute({.opcode = FP4_SM_TENSOR_MULTIPLY,
             .site = site,
             .tensor = sums,
             .matrices = {a, b},
             .instruction = instruction,
             .scales = {a_scales, b_scales},
             .format = FORMAT,
             .accumulates = accumulates});
}

inline void commit(uint32_t barrier, FP4_SITE) {
    execute({.opcode = FP4_SM_COMMIT, .site = site, .barrier = barrier});
}

inline void load_columns(float (&to)[16], uint32_t address, FP4_SITE) {
    execute({.opcode = FP4_SM_TENSOR_LOAD, .site = site, .tensor = address, .registers = {to}});
}

template <int COUNT>
inline void await_loads(float (&loaded)[COUNT][16], FP4_SITE) {
    static_assert(COUNT <= 2);
    execute(
        {.opcode = FP4_SM_AWAIT_LOADS, .site = site, .registers = {loaded[0], loaded[COUNT - 1]}});
}

inline void load_matrices(uint32_t (&to)[4], uint32_t row, FP4_SITE) {
    execute({.opcode = FP4_SM_LOAD_MATRICES, .site = site, .shared = row, .registers = {to}});
}

template <fp4_format FORMAT>
inline void warp_multiply(float (&sums)[4], const uint32_t (&a)[4], uint32_t b_low, uint32_t b_high,
                          uint32_t a_scales, uint32_t b_scales, FP4_SITE) {
    execute({.opcode = FP4_SM_WARP_MULTIPLY,
             .site = site,
             .scales = {a_scales, b_scales},
             .format = FORMAT,
             .fragments = {a[0], a[1], a[2], a[3], b_low, b_high},
             .registers = {sums}});
}

// The hardware turns NaN into 6, where the reference's rounding gives 0.
FP4_UNWATCHED inline uint32_t to_e2m1(const float (&values)[8]) {
    uint32_t word = 0;
    for (int i = 0; i < 8; i++)
        word |= uint32_t(__builtin_isnan(values[i]) ? 7 : fp4_e2m1_round(values[i])) << 4 * i;
    return word;
}

inline uint32_t f16_pair(float low, float high) {
    return fp4_f16_round(low) | uint32_t(fp4_f16_round(high)) << 16;
}

inline uint32_t bf16_pair(float low, float high) {
    return fp4_bf16_round(low) | uint32_t(fp4_bf16_round(high)) << 16;
}

// A vector, so that the compiler keeps its accesses whole and the model sees their alignment.
using Words = uint32_t __attribute__((vector_size(16)));

inline void load_words(uint32_t *to, const void *from) {
    Words words = *static_cast<const Words *>(from);
    for (int i = 0; i < 4; i++)
        to[i] = words[i];
}

inline void store_words(void *to, const uint32_t *from) {
    *static_cast<Words *>(to) = Words{from[0], from[1], from[2], from[3]};
}

} // namespace fp4::blackwell
