// A warp's ROWS tiles of weights, read from global memory by pointers that only move forward.
// A tile past the last column is replaced by an earlier one.
#pragma once

#include "kernels/cuda/formats/layouts.cuh"
#include "kernels/hopper/parts/warp_tile.cuh"

namespace fp4 {

// next() gives a step, which is zeros past the end of the warp's part, or of K. runs(steps, visit)
// deals that many coming steps to the lanes, as calls of visit(address, bytes).
template <class Problem, int ROWS, class Format = typename Problem::Format>
class WarpWeights;

// How far a warp and a lane have come through K.
class StepCount {
  public:
    FP4_DEVICE StepCount(const Call &call, const Place &place)
        : step(place.first_step),
          end_step(min(place.end_step, (call.k / 32 - quad_lane() + 3) / 4)) {}

    FP4_DEVICE bool is_live() const { return step < end_step; }

    // Of K, in the warp's coming steps.
    FP4_DEVICE int values_in(const Call &call, const Place &place, int steps) const {
        return min(FP4_STEP * min(step + steps, place.end_step), call.k) - FP4_STEP * step;
    }

    int step;

  private:
    int end_step;
};

// From the shuffled layouts. A step is 1024 contiguous bytes of each tile, and the scales of two
// tiles are neighbours.
template <class Problem, int ROWS>
class WarpWeights<Problem, ROWS, Mx> {
  public:
    struct Step {
        uint4 codes[ROWS][2] = {}; // by tile and half
        uint32_t scales[2] = {};   // by half, a byte for each tile

        FP4_DEVICE OperandPair widened(int tile, int word) const {
            uint32_t mask = tile + 1 < ROWS ? 0xFF : ~0U;
            Piece halves[2] = {{codes[tile][0], scales[0] >> (8 * tile) & mask},
                               {codes[tile][1], scales[1] >> (8 * tile) & mask}};
            return widen_tile<Mx>(halves, word);
        }
    };

    FP4_DEVICE WarpWeights(const Call &call, const Place &place)
        : policy(call.policy), at(call, place),
          corner(min(place.col + COLS * place.col_warp, (call.n - 1) / COLS * COLS)) {
        const fp4_operand &b = call.args.b[0];
        int col = corner + Problem::lane_col(0);
        codes = b.shuffled_data + aiter_weight_offset(col, 4 * at.step + quad_lane(), call.k);
        scales = b.shuffled_scales + aiter_scale_offset(col, 4 * at.step + quad_lane(), call.k);
        tile_bytes = corner + 16 < call.n ? 8 * call.k : 0;
    }

    FP4_DEVICE Step next() {
        Step loaded;
        if (at.is_live()) {
#pragma unroll
            for (int half = 0; half < 2; half++) { // the second half is two rows on
#pragma unroll
                for (int r = 0; r < ROWS; r++)
                    loaded.codes[r][half] = load_early(codes + r * tile_bytes + 32 * half, policy);
                loaded.scales[half] = load_scales_early<ROWS>(scales + 8 * half, policy);
            }
        }
        codes += 1024;
        scales += at.step & 1 ? 254 : 2;
        at.step++;
        return loaded;
    }

    template <class Visit>
    FP4_DEVICE void runs(const Call &call, const Place &place, int steps, Visit visit) const {
        const fp4_operand &b = call.args.b[0];
        int values = at.values_in(call, place, steps);
        if (values <= 0 || lane() > ROWS)
            return;
        if (lane() == 0)
            visit(b.shuffled_scales + aiter_scale_offset(corner / 32 * 32, at.step / 2 * 8, call.k),
                  (values + at.step % 2 * FP4_STEP + 255) / 256 * 256);
        else
            visit(b.shuffled_data + aiter_weight_offset(corner, 4 * at.step, call.k) +
                      int64_t(lane() - 1) * tile_bytes,
                  8 * values);
    }

  private:
    static_assert(ROWS <= 2);
    static constexpr int COLS = 16 * ROWS;
    CachePolicy policy;
    StepCount at;
    int corner, tile_bytes;
    const uint8_t *codes, *scales;
};

// From plain codes and blocked scales. A step is 64 bytes of each row, and two tiles of scales.
template <class Problem, int ROWS>
class WarpWeights<Problem, ROWS, Nv> {
  public:
    struct Step {
        Piece halves[ROWS][2] = {};

        FP4_DEVICE OperandPair widened(int tile, int word) const {
            return widen_tile<Nv>(halves[tile], word);
        }
    };

    FP4_DEVICE WarpWeights(const Call &call, const Place &place)
        : policy(call.policy), at(call, place),
          corner(min(place.col + COLS * place.col_warp, (call.n - 1) / COLS * COLS)) {
#pragma unroll
        for (int half = 0; half < 2; half++) {
            const fp4_operand &b = call.args.b[Problem::product_of(half)];
            int col = corner + Problem::lane_col(half);
            codes[half] = codes_of(call, place, b, col) + 16 * quad_lane();
            scales[half] = scales_of(call, place, b, col, 2 * quad_lane());
        }
        tile_bytes = corner + Problem::TILE_COLS < call.n ? Problem::TILE_COLS / 2 * call.k : 0;
    }

    FP4_DEVICE Step next() {
        Step loaded;
#pragma unroll
        for (int half = 0; half < 2; half++) {
#pragma unroll
            for (int r = 0; r < ROWS; r++)
                if (at.is_live())
                    loaded.halves[r][half] = {
                        load_early_along_row(codes[half] + r * tile_bytes, policy),
                        load_scales_early<2>(scales[half] + r * 16 * Problem::TILE_COLS, policy)};
            codes[half] += 64;
            scales[half] += 1024;
        }
        at.step++;
        return loaded;
    }

    // A tile of scales serves 128 columns, and falls to the warp that has the first.
    template <class Visit>
    FP4_DEVICE void runs(const Call &call, const Place &place, int steps, Visit visit) const {
        int values = at.values_in(call, place, steps);
        int col = corner + lane() / Problem::PRODUCTS;
        if (values <= 0 || lane() >= 16 * ROWS || col >= call.n)
            return;
        const fp4_operand &b = call.args.b[lane() % Problem::PRODUCTS];
        if (col % 128 == 0)
            visit(scales_of(call, place, b, col, 0), 8 * values);
        visit(codes_of(call, place, b, col), values / 2);
    }

  private:
    static_assert(ROWS <= 2);
    static constexpr int COLS = Problem::TILE_COLS * ROWS;
    CachePolicy policy;
    StepCount at;
    int corner, tile_bytes;
    const uint8_t *codes[2], *scales[2];

    FP4_DEVICE const uint8_t *codes_of(const Call &call, const Place &place, const fp4_operand &b,
                                       int col) const {
        return b.data + (int64_t(place.batch * call.n + col) * (call.k / 2) + 64 * at.step);
    }
    FP4_DEVICE const uint8_t *scales_of(const Call &call, const Place &place, const fp4_operand &b,
                                        int col, int block) const {
        return b.shuffled_scales + blocked_scale_offset(place.batch, call.n, call.k / Nv::BLOCK,
                                                        col, 8 * at.step + block);
    }
};

} // namespace fp4
