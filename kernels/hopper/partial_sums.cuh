// Adding the sums of the warps that share K, in ascending order, through shared memory.
#pragma once

#include "kernels/hopper/output.cuh"

namespace fp4 {

constexpr int FRAGMENT_BYTES = WARP * sizeof(float4);

// A warp's sums: ROWS tiles of 16 weight rows by TILES tiles of 8 tokens.
template <int ROWS, int TILES>
struct WarpSums {
    float values[ROWS][TILES][4] = {};

    template <class Visit>
    FP4_DEVICE void each(const Place &place, Visit visit) const {
#pragma unroll
        for (int r = 0; r < ROWS; r++)
#pragma unroll
            for (int i = 0; i < TILES; i++) {
                const float(&s)[4] = values[r][i];
                visit(Fragment{place.col_warp * ROWS + r, i, {s[0], s[1], s[2], s[3]}});
            }
    }
};

// The parts of each fragment that a block has to add, one after another in shared memory.
struct Inbox {
    uint32_t start;
    int parts;

    FP4_DEVICE Inbox(const Call &call, int parts)
        : start(dynamic_shared() + call.tiling.inbox_offset + 16 * lane()), parts(parts) {}

    FP4_DEVICE uint32_t address(int slot, int part) const {
        return start + (slot * parts + part) * FRAGMENT_BYTES;
    }

    FP4_DEVICE float4 add(int slot) const {
        constexpr int IN_FLIGHT = 4;
        float4 total = {};
#pragma unroll 1
        for (int first = 0; first < parts; first += IN_FLIGHT) {
            float4 next[IN_FLIGHT];
#pragma unroll
            for (int i = 0; i < IN_FLIGHT; i++)
                next[i] =
                    first + i < parts ? shared_at<float4>(address(slot, first + i)) : float4{};
#pragma unroll
            for (float4 part : next)
                total = total + part;
        }
        return total;
    }
};

// Calls emit(fragment) once for each fragment of the block, summed over the block's warps.
template <int ROWS, int TILES, class Emit>
FP4_DEVICE void add_in_block(const Call &call, const Place &place,
                             const WarpSums<ROWS, TILES> &sums, Emit emit) {
    if (call.tiling.warp_parts == 1) {
        sums.each(place, emit);
        return;
    }
    Inbox inbox(call, call.tiling.warp_parts);
    sums.each(place, [&](const Fragment &fragment) {
        store_shared(inbox.address(fragment.tile * TILES + fragment.token_tile, place.warp_part),
                     fragment.sums);
    });
    __syncthreads();
#pragma unroll 1
    for (int slot = place.warp; slot < call.tiling.col_warps * ROWS * TILES; slot += place.warps)
        emit(Fragment{slot / TILES, slot % TILES, inbox.add(slot)});
}

} // namespace fp4
