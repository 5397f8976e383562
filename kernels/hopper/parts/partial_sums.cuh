// Split-K within a block: its warps' partial sums are added in ascending order, in shared memory.
#pragma once

#include "kernels/hopper/parts/output.cuh"

namespace fp4 {

constexpr int FRAGMENT_BYTES = WARP * sizeof(float4);

// A warp's sums: ROWS tiles of 16 weight rows by TILES tiles of 8 tokens.
template <int ROWS, int TILES, class Sum = float>
struct WarpSums {
    Sum values[ROWS][TILES][4] = {};

    template <class Visit>
    FP4_DEVICE void each(const Place &place, Visit visit) const {
#pragma unroll
        for (int r = 0; r < ROWS; r++)
#pragma unroll
            for (int i = 0; i < TILES; i++) {
                const Sum(&s)[4] = values[r][i];
                visit(FragmentOf<Sum>{place.col_warp * ROWS + r, i, {s[0], s[1], s[2], s[3]}});
            }
    }
};

// The parts of each fragment that a block has to add, a slot for each fragment, in shared memory.
class Inbox {
  public:
    FP4_DEVICE Inbox(const Call &call, int parts)
        : start(dynamic_shared() + call.tiling.inbox_offset + 16 * lane()), parts(parts) {}

    FP4_DEVICE uint32_t address(int slot, int part) const {
        return start + (slot * parts + part) * FRAGMENT_BYTES;
    }

    // The warps take the slots in turn. Slot s holds fragment `first + s stride` of the tile.
    // To keep several loads in flight, a warp takes several slots at once, or else several parts.
    template <class Sum, int TILES, class Emit>
    FP4_DEVICE void drain(const Place &place, int slots, int first, int stride, Emit emit) const {
        using Four = typename FragmentOf<Sum>::Four;
        auto emit_slot = [&](int slot, Four total) {
            unsigned index = first + slot * stride;
            emit(FragmentOf<Sum>{int(index / TILES), int(index % TILES), total});
        };
        int slot = place.warp;
        if constexpr (TILES >= IN_FLIGHT) {
#pragma unroll 1
            for (; slot + (IN_FLIGHT - 1) * place.warps < slots; slot += IN_FLIGHT * place.warps) {
                Four totals[IN_FLIGHT];
                add_slots(slot, place.warps, totals);
#pragma unroll
                for (int i = 0; i < IN_FLIGHT; i++)
                    emit_slot(slot + i * place.warps, totals[i]);
            }
        }
#pragma unroll 1
        for (; slot < slots; slot += place.warps)
            emit_slot(slot, add_slot<Four>(slot));
    }

  private:
    static constexpr int IN_FLIGHT = 4;
    uint32_t start;
    int parts; // at least 2

    template <class Four>
    FP4_DEVICE void add_slots(int slot, int apart, Four (&totals)[IN_FLIGHT]) const {
#pragma unroll
        for (int i = 0; i < IN_FLIGHT; i++)
            totals[i] = shared_at<Four>(address(slot + i * apart, 0));
        int part = 1;
#pragma unroll 1
        do {
#pragma unroll
            for (int i = 0; i < IN_FLIGHT; i++)
                totals[i] = totals[i] + shared_at<Four>(address(slot + i * apart, part));
        } while (++part < parts);
    }

    template <class Four>
    FP4_DEVICE Four add_slot(int slot) const {
        Four total = {};
        int first = 0;
#pragma unroll 1
        do {
            Four next[IN_FLIGHT];
#pragma unroll
            for (int i = 0; i < IN_FLIGHT; i++)
                next[i] = first + i < parts ? shared_at<Four>(address(slot, first + i)) : Four{};
#pragma unroll
            for (Four part : next)
                total = total + part;
            first += IN_FLIGHT;
        } while (first < parts);
        return total;
    }
};

// Calls emit(fragment) once for each fragment of the block, summed over the block's warps.
template <int ROWS, int TILES, class Sum, class Emit>
FP4_DEVICE void add_in_block(const Call &call, const Place &place,
                             const WarpSums<ROWS, TILES, Sum> &sums, Emit emit) {
    if (call.tiling.warp_parts == 1) {
        sums.each(place, emit);
        return;
    }
    Inbox inbox(call, call.tiling.warp_parts);
    if (call.tiling.inbox_reuses)
        sync_first_warps(place.warps);
    sums.each(place, [&](const FragmentOf<Sum> &fragment) {
        store_shared(inbox.address(fragment.tile * TILES + fragment.token_tile, place.warp_part),
                     fragment.sums);
    });
    sync_first_warps(place.warps);
    inbox.drain<Sum, TILES>(place, call.tiling.col_warps * ROWS * TILES, 0, 1, emit);
}

} // namespace fp4
