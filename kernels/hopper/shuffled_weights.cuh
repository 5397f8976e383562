// A warp's 32 columns of MXFP4 weights, read from the shuffled layouts by pointers that only move
// forward. A step is 1024 contiguous bytes of each tile, and the scales of both share a word.
#pragma once

#include "kernels/hopper/layouts.cuh"
#include "kernels/hopper/warp_tile.cuh"

namespace fp4 {

struct WeightStep {
    uint4 codes[2][2] = {};  // by tile and half
    uint32_t scales[2] = {}; // by half, a byte for each tile

    FP4_DEVICE OperandPair widened(int tile, int word) const {
        Piece halves[2] = {{codes[tile][0], scales[0] >> (8 * tile) & 0xFF},
                           {codes[tile][1], scales[1] >> (8 * tile) & 0xFF}};
        return widen_tile<Mx>(halves, word);
    }
};

class ShuffledWeights {
  public:
    // A tile past the last column is replaced by an earlier one.
    FP4_DEVICE ShuffledWeights(const Call &call, const Place &place)
        : step(place.first_step),
          end_step(min(place.end_step, (call.k / 32 - quad_lane() + 3) / 4)) {
        const fp4_operand &b = call.args.b[0];
        int corner = min(place.col + 32 * place.col_warp, (call.n - 1) / 32 * 32);
        int col = corner + MxMm::lane_col(0);
        codes = b.shuffled_data + aiter_weight_offset(col, 4 * step + quad_lane(), call.k);
        scales = b.shuffled_scales + aiter_scale_offset(col, 4 * step + quad_lane(), call.k);
        tile_bytes = corner + 16 < call.n ? 8 * call.k : 0;
    }

    // Zeros past the end of the warp's part, or of K.
    FP4_DEVICE WeightStep next() {
        WeightStep loaded;
        if (step < end_step) {
#pragma unroll
            for (int half = 0; half < 2; half++) { // the second half is two rows on
                loaded.codes[0][half] = load_early<uint4>(codes + 32 * half);
                loaded.codes[1][half] = load_early<uint4>(codes + tile_bytes + 32 * half);
                loaded.scales[half] = load_early<uint16_t>(scales + 8 * half);
            }
        }
        codes += 1024;
        scales += step & 1 ? 254 : 2;
        step++;
        return loaded;
    }

  private:
    const uint8_t *codes, *scales;
    int tile_bytes, step, end_step;
};

} // namespace fp4
