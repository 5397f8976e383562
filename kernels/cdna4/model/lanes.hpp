// clang's builtins for gfx950's barriers, waits and cross-lane operations.
#pragma once

#include "kernels/cdna4/model/calls.hpp"

namespace fp4::model {

// On a card a wavefront's lanes are in step. Here they catch up with one another wherever a kernel
// waits for memory. That counts as the last line, so that loads into LDS go first.
inline void settle() {
    exchange(FP4_WAVE_SETTLE, 0, 0, {"", INT32_MAX});
}

constexpr int NO_LANE = -1, NO_SUCH_CONTROL = -2;

// The lane from which a DPP control makes `self` read. A row is 16 lanes.
constexpr int dpp_source(int control, int self) {
    int row = self & ~15, inside = self & 15, count = control & 15;
    if (control <= 0xFF)
        return (self & ~3) + (control >> 2 * (self & 3) & 3);
    if (control > 0x100 && control <= 0x10F)
        return inside + count < 16 ? self + count : NO_LANE;
    if (control > 0x110 && control <= 0x11F)
        return inside >= count ? self - count : NO_LANE;
    if (control > 0x120 && control <= 0x12F)
        return row + (inside + 16 - count) % 16;
    if (control >= 0x150 && control <= 0x15F)
        return row + count;
    switch (control) {
    case 0x130:
        return self < 63 ? self + 1 : NO_LANE;
    case 0x134:
        return (self + 1) % 64;
    case 0x138:
        return self > 0 ? self - 1 : NO_LANE;
    case 0x13C:
        return (self + 63) % 64;
    case 0x140:
        return self ^ 15;
    case 0x141:
        return self ^ 7;
    case 0x142:
        return row > 0 ? row - 1 : NO_LANE;
    case 0x143:
        return self > 31 ? 31 : NO_LANE;
    default:
        return NO_SUCH_CONTROL;
    }
}

// The odd runs of `first` change places with the even runs of `second`.
inline Vector<unsigned, 2> swap_runs(int run, unsigned first, unsigned second, fp4_site site) {
    bool is_odd = lane_index() & run;
    unsigned taken = shuffle(is_odd ? first : second, lane_index() ^ run, site);
    return Vector<unsigned, 2>{is_odd ? taken : first, is_odd ? second : taken};
}

} // namespace fp4::model

inline void __builtin_amdgcn_s_barrier(FP4_SITE) {
    fp4::model::exchange(FP4_WAVE_BARRIER, 0, 0, site);
}

inline void __builtin_amdgcn_wave_barrier(FP4_SITE) {
    fp4::model::exchange(FP4_WAVE_SHUFFLE, 0, 0, site);
}

inline void __builtin_amdgcn_s_waitcnt(int) {
    fp4::model::settle();
}

template <class... Spaces>
void __builtin_amdgcn_fence(int, const char *, Spaces...) {
    fp4::model::settle();
}

inline int __builtin_amdgcn_ds_bpermute(int address, int value, FP4_SITE) {
    return fp4::model::shuffle(value, address >> 2, site);
}

inline int __builtin_amdgcn_readlane(int value, int lane, FP4_SITE) {
    return fp4::model::shuffle(value, lane, site);
}

inline int __builtin_amdgcn_readfirstlane(int value, FP4_SITE) {
    return fp4::model::shuffle(value, 0, site);
}

inline uint64_t __builtin_amdgcn_ballot_w64(bool vote, FP4_SITE) {
    return fp4::model::exchange(FP4_WAVE_BALLOT, vote, 0, site);
}

template <class Old, class T>
FP4_INLINE T __builtin_amdgcn_update_dpp(Old old, T value, int control, int row_mask, int bank_mask,
                                         bool fills_with_zero, FP4_SITE) {
    int self = fp4::model::lane_index(), source = fp4::model::dpp_source(control, self);
    if (source == fp4::model::NO_SUCH_CONTROL)
        fp4::model::refuse("uses a DPP control that gfx950 lacks");
    T taken = fp4::model::shuffle(value, source, site);
    if (!(row_mask >> self / 16 & bank_mask >> self / 4 % 4 & 1))
        return T(old);
    return source >= 0 ? taken : fills_with_zero ? T() : T(old);
}

// A lane that it does not write has no defined value, so that one gets poison.
template <class T>
FP4_INLINE T __builtin_amdgcn_mov_dpp(T value, int control, int row_mask, int bank_mask,
                                      bool fills_with_zero, FP4_SITE) {
    return __builtin_amdgcn_update_dpp(0x7F7F7F7F, value, control, row_mask, bank_mask,
                                       fills_with_zero, site);
}

// With its top bit the pattern permutes each four lanes. Without, it has masks to and, or and xor.
FP4_INLINE int __builtin_amdgcn_ds_swizzle(int value, int pattern, FP4_SITE) {
    int self = fp4::model::lane_index();
    if (pattern >= 0xC000)
        fp4::model::refuse("uses a swizzle's rotate or FFT mode, which the model lacks");
    int masked = ((self & pattern) | pattern >> 5) ^ pattern >> 10;
    int source = pattern & 0x8000 ? fp4::model::dpp_source(pattern & 255, self)
                                  : (self & 32) + (masked & 31);
    return fp4::model::shuffle(value, source, site);
}

inline auto __builtin_amdgcn_permlane16_swap(unsigned first, unsigned second, bool, bool,
                                             FP4_SITE) {
    return fp4::model::swap_runs(16, first, second, site);
}

inline auto __builtin_amdgcn_permlane32_swap(unsigned first, unsigned second, bool, bool,
                                             FP4_SITE) {
    return fp4::model::swap_runs(32, first, second, site);
}

inline unsigned __builtin_amdgcn_mbcnt_lo(unsigned mask, unsigned count) {
    return count + __builtin_popcountll(mask & ((1ULL << fp4::model::lane_index()) - 1));
}

inline unsigned __builtin_amdgcn_mbcnt_hi(unsigned mask, unsigned count) {
    return count + __builtin_popcountll(mask & ((1ULL << fp4::model::lane_index()) - 1) >> 32);
}

// Hints to the hardware's and the compiler's schedulers.
inline void __builtin_amdgcn_s_setprio(int) {}
inline void __builtin_amdgcn_s_sleep(int) {}
inline void __builtin_amdgcn_sched_barrier(int) {}
inline void __builtin_amdgcn_sched_group_barrier(int, int, int) {}
inline void __builtin_amdgcn_iglp_opt(int) {}
