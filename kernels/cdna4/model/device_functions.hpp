// HIP's functions for device code: barriers, shuffles, votes, atomics and bits.
#pragma once

#include "kernels/cdna4/model/lanes.hpp"

constexpr int warpSize = FP4_WAVE_LANES;

namespace fp4::model {

template <class T, class Change>
FP4_UNWATCHED T update(T *address, Change change) {
    report(address, sizeof *address, FP4_UPDATES, __builtin_return_address(0));
    T old, changed;
    __atomic_load(address, &old, __ATOMIC_SEQ_CST);
    do
        changed = change(old);
    while (!__atomic_compare_exchange(address, &old, &changed, false, __ATOMIC_SEQ_CST,
                                      __ATOMIC_SEQ_CST));
    return old;
}

} // namespace fp4::model

inline void __syncthreads(FP4_SITE) {
    __builtin_amdgcn_s_barrier(site);
}

inline void __syncwarp(FP4_SITE) {
    __builtin_amdgcn_wave_barrier(site);
}

inline void __threadfence_block() {
    fp4::model::settle();
}

FP4_UNWATCHED inline void __threadfence() {
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
    fp4::model::settle();
}

inline unsigned __lane_id() {
    return fp4::model::lane_index();
}

template <class T>
T __shfl(T value, int source, int width = warpSize, FP4_SITE) {
    return fp4::model::shuffle(value, (__lane_id() & -width) + (source & (width - 1)), site);
}

template <class T>
T __shfl_xor(T value, int mask, int width = warpSize, FP4_SITE) {
    int self = __lane_id(), other = self ^ mask;
    return fp4::model::shuffle(value, other < (self & -width) + width ? other : self, site);
}

template <class T>
T __shfl_down(T value, unsigned distance, int width = warpSize, FP4_SITE) {
    unsigned self = __lane_id();
    bool is_inside = self % width + distance < unsigned(width);
    return fp4::model::shuffle(value, is_inside ? self + distance : self, site);
}

template <class T>
T __shfl_up(T value, unsigned distance, int width = warpSize, FP4_SITE) {
    unsigned self = __lane_id();
    return fp4::model::shuffle(value, self % width >= distance ? self - distance : self, site);
}

inline unsigned long long __ballot(int vote, FP4_SITE) {
    return __builtin_amdgcn_ballot_w64(vote != 0, site);
}

inline int __any(int vote, FP4_SITE) {
    return __ballot(vote, site) != 0;
}

inline int __all(int vote, FP4_SITE) {
    return __ballot(!vote, site) == 0;
}

#define FP4_ATOMIC(name, result)                                                                   \
    template <class T>                                                                             \
    FP4_INLINE T name(T *address, decltype(T()) value) {                                           \
        return fp4::model::update(address, [=]([[maybe_unused]] T old) { return T(result); });     \
    }
FP4_ATOMIC(atomicAdd, old + value)
FP4_ATOMIC(unsafeAtomicAdd, old + value)
FP4_ATOMIC(atomicSub, old - value)
FP4_ATOMIC(atomicMax, old < value ? value : old)
FP4_ATOMIC(atomicMin, value < old ? value : old)
FP4_ATOMIC(atomicOr, old | value)
FP4_ATOMIC(atomicExch, value)
FP4_ATOMIC(atomicInc, old >= value ? 0 : old + 1)

template <class T>
FP4_INLINE T atomicCAS(T *address, decltype(T()) expected, decltype(T()) value) {
    return fp4::model::update(address, [=](T old) { return old == expected ? value : old; });
}

template <class T>
FP4_INLINE T __ldg(const T *address) {
    return *address;
}

#define FP4_BIT_CAST(name, from, to)                                                               \
    inline to name(from value) {                                                                   \
        return __builtin_bit_cast(to, value);                                                      \
    }
FP4_BIT_CAST(__float_as_uint, float, unsigned)
FP4_BIT_CAST(__float_as_int, float, int)
FP4_BIT_CAST(__uint_as_float, unsigned, float)
FP4_BIT_CAST(__int_as_float, int, float)

inline int __clz(unsigned bits) {
    return bits ? __builtin_clz(bits) : 32;
}

inline int __popc(unsigned bits) {
    return __builtin_popcount(bits);
}

inline int __popcll(unsigned long long bits) {
    return __builtin_popcountll(bits);
}

template <class A, class B>
constexpr auto min(A a, B b) {
    return b < a ? b : a;
}

template <class A, class B>
constexpr auto max(A a, B b) {
    return a < b ? b : a;
}
