// A step of a block's weights in shared memory: the tensor maps by which TMA loads it, and where a
// lane then finds its pieces. The codes come first, 1024 bytes for each warp, then the scales.
#pragma once

#include "kernels/cuda/formats/layouts.cuh"
#include "kernels/cuda/tensor_map.h"
#include "kernels/hopper/isa/wgmma.cuh"
#include "kernels/hopper/parts/output.cuh"
#include "kernels/hopper/plan/limits.h"

namespace fp4 {

template <class Problem>
struct WeightMaps {
    CUtensorMap codes[Problem::PRODUCTS], scales[Problem::PRODUCTS];
};

template <class Problem>
struct MappedCall {
    WeightMaps<Problem> maps;
    Call call;
};

template <class Problem, class Format = typename Problem::Format>
class StagedWeights;

// aiter-weight is taken as rows of 128 bytes, each one piece of 8 columns, and swizzled so that
// the four pieces that a quad reads lie in different banks. A tile of scales serves two steps.
template <class Problem>
class StagedWeights<Problem, Mx> {
  public:
    static fp4_status map(fp4_device *device, const Call &call, WeightMaps<Problem> *maps,
                          fp4_error *error) {
        const fp4_operand &b = call.args.b[0];
        int cols = call.tiling.cols;
        fp4_boxed_array codes = {
            b.shuffled_data, {32, call.k / 16, call.n / 16}, {32, 8, cols / 16}, 1};
        fp4_boxed_array scales = {b.shuffled_scales,
                                  {64 * fp4_divide_up(call.k, 256), fp4_divide_up(call.n, 32), 1},
                                  {64, fp4_aiter_tiles(cols), 1}};
        FP4_TRY(fp4_tensor_map(device, &codes, &maps->codes[0], error));
        return fp4_tensor_map(device, &scales, &maps->scales[0], error);
    }

    static FP4_DEVICE void fetch(const WeightMaps<Problem> &maps, const Call &call,
                                 const Place &place, int step, uint32_t to, Barrier done) {
        copy_box(to, maps.codes[0], 0, 8 * step, place.col / 16, done, call.policy);
        copy_box(to + 64 * call.tiling.cols, maps.scales[0], step / 2 * 64, place.col / 32, 0, done,
                 call.policy);
    }

    FP4_DEVICE StagedWeights(const Call &call, const Place &place)
        : end_step((call.k / 32 - quad_lane() + 3) / 4) {
        int col = Problem::lane_col(0);
        codes = 1024 * place.col_warp + panel_offset(2 * quad_lane() + col / 8, col % 8);
        scales = 64 * call.tiling.cols +
                 int(aiter_scale_offset(16 * place.col_warp + col, quad_lane(), 256));
    }

    // The second half is two columns on. Past K the codes are zero, but the scales are padding.
    FP4_DEVICE Piece read(uint32_t stage, int step, int half) const {
        uint32_t scale = shared_at<uint8_t>(stage + (step & 1) * 2 + scales + 8 * half);
        return {shared_at<uint4>(stage + (codes ^ (32 * half))), step < end_step ? scale : 0};
    }

  private:
    int codes, scales, end_step;
};

// The codes are plain rows of 64 bytes. The scales are whole blocked tiles of 128 columns, two for
// a step, and a block whose columns straddle such tiles takes both.
template <class Problem>
class StagedWeights<Problem, Nv> {
  public:
    static fp4_status map(fp4_device *device, const Call &call, WeightMaps<Problem> *maps,
                          fp4_error *error) {
        int cols = call.tiling.cols;
        for (int p = 0; p < Problem::PRODUCTS; p++) {
            const fp4_operand &b = call.args.b[p];
            fp4_boxed_array codes = {b.data, {call.k / 8, call.n, call.l}, {16, cols, 1}};
            fp4_boxed_array scales = {b.shuffled_scales,
                                      {int64_t(2) * call.k, fp4_divide_up(call.n, 128), call.l},
                                      {256, fp4_blocked_tiles(cols), 1}};
            FP4_TRY(fp4_tensor_map(device, &codes, &maps->codes[p], error));
            FP4_TRY(fp4_tensor_map(device, &scales, &maps->scales[p], error));
        }
        return FP4_OK;
    }

    static FP4_DEVICE void fetch(const WeightMaps<Problem> &maps, const Call &call,
                                 const Place &place, int step, uint32_t to, Barrier done) {
#pragma unroll
        for (int p = 0; p < Problem::PRODUCTS; p++) {
            copy_box(to + codes_of(call, p), maps.codes[p], 16 * step, place.col, place.batch, done,
                     call.policy);
            copy_box(to + scales_of(call, p), maps.scales[p], 256 * step, place.col / 128,
                     place.batch, done, call.policy);
        }
    }

    FP4_DEVICE StagedWeights(const Call &call, const Place &place) {
#pragma unroll
        for (int half = 0; half < 2; half++) {
            int product = Problem::product_of(half);
            int col = Problem::TILE_COLS * place.col_warp + Problem::lane_col(half);
            codes[half] = codes_of(call, product) + 64 * col + 16 * quad_lane();
            scales[half] =
                scales_of(call, product) +
                int(blocked_scale_offset(0, 0, 8, place.col % 128 + col, 2 * quad_lane()));
        }
    }

    FP4_DEVICE Piece read(uint32_t stage, int /*step*/, int half) const {
        return {shared_at<uint4>(stage + codes[half]), shared_at<uint16_t>(stage + scales[half])};
    }

  private:
    int codes[2], scales[2];

    static FP4_DEVICE int codes_of(const Call &call, int product) {
        return 64 * call.tiling.cols * product;
    }
    static FP4_DEVICE int scales_of(const Call &call, int product) {
        int all_codes = codes_of(call, Problem::PRODUCTS);
        return all_codes + product * (call.tiling.weight_bytes - all_codes) / 2;
    }
};

template <class Problem>
fp4_status launch_mapped(const fp4_plan *plan, const Call &call,
                         void (*kernel)(MappedCall<Problem>), fp4_launch launch, fp4_error *error) {
    MappedCall<Problem> parameters = {.call = call};
    FP4_TRY(StagedWeights<Problem>::map(plan->device, call, &parameters.maps, error));
    return launch_kernel(plan->device, kernel, parameters, launch, error);
}

} // namespace fp4
