// Exact sums at the int8 rate, for large M. Builds on 08_wgmma. New: where the scales of every row
// are close, they fold into the values, so that sums are integers and each row and column has one
// factor. The device decides that in each call, and otherwise multiplies in bf16. Any shape with K
// up to 232960.
// Built for sm_90a.
#include "kernels/hopper/gemm/wgmma_gemm.cuh"
#include "kernels/hopper/parts/fold.cuh"

using namespace fp4;
using namespace fp4::pipelined;

namespace {

constexpr int MOST_FOLD_THREADS = 512;
constexpr int EAGER_TOKENS = 512;

// First kernel. The first blocks find the range of B's rows, a warp to a row; the rest each fold a
// token, until one has found a row that does not fit.
__global__ void __launch_bounds__(MOST_FOLD_THREADS) fold(const __grid_constant__ Call call) {
    int token = int(blockIdx.x) - (int(gridDim.x) - call.m);
    int col = int(blockIdx.x * (blockDim.x / WARP) + threadIdx.x / WARP);
    let_successor_start();
    if (token >= 0) {
        wait_for_predecessor();
        // Only tokens that come late look, since looking delays the first loads.
        if (token < EAGER_TOKENS || !__syncthreads_or(threadIdx.x == 0 && misfit_flag(call)))
            fold_token(call, token);
    } else if (col < call.n) {
        ScaleRange range = weight_range(call, col);
        wait_for_predecessor();
        if (lane() == 0) {
            FoldNotes(call).top_scales[col] = uint8_t(range.top());
            if (!range.fits())
                misfit_flag(call) = 1;
        }
    }
}

// Second kernel: nothing but the verdict if everything fits, else A again, in bf16.
__global__ void __launch_bounds__(WIDEN_THREADS)
    widen_if_needed(const __grid_constant__ Call call) {
    constexpr int STEPS = 4;
    let_successor_start();
    wait_for_predecessor();
    bool fits = !misfit_flag(call);
    if (blockIdx.x == 0 && threadIdx.x == 0)
        *FoldNotes(call).fits = fits;
    if (fits)
        return;
    int across = (call.steps + STEPS - 1) / STEPS;
    int pieces = (call.m + WIDEN_TOKENS - 1) / WIDEN_TOKENS * across;
    for (int piece = int(blockIdx.x); piece < pieces; piece += int(gridDim.x))
        widen_block<Mx, STEPS>(call, piece % across, piece / across, 0);
}

struct FoldedOperands {
    static constexpr int PAIRS = 2, FLYING_PAIRS = 1;
    uint32_t top_scales[2];

    FP4_DEVICE OperandPair pair(const Piece (&halves)[2], int index) const {
        auto operand = [&](int word) {
            uint2 top = FoldTable(halves[0].scales, top_scales[0])
                            .biased_bytes(word_of(halves[0].codes, word));
            uint2 bottom = FoldTable(halves[1].scales, top_scales[1])
                               .biased_bytes(word_of(halves[1].codes, word));
            return uint4{top.x, bottom.x, top.y, bottom.y};
        };
        return {operand(2 * index), operand(2 * index + 1)};
    }
};

// The sums in f32, such that rounding them to bf16 gives what rounding the integers would. Past
// 2^24, the low bits therefore shrink to one that says whether any was set.
FP4_DEVICE float4 to_floats(int4 s) {
    float4 f = {float(s.x), float(s.y), float(s.z), float(s.w)};
    if (fmaxf(fmaxf(fabsf(f.x), fabsf(f.y)), fmaxf(fabsf(f.z), fabsf(f.w))) < 0x1p24f)
        return f;
    auto shorten = [](int sum) {
        return float(abs(sum) < 1 << 24 ? sum : (sum | ((sum & 0x7F) + 0x7F)) & ~0x7F);
    };
    return {shorten(s.x), shorten(s.y), shorten(s.z), shorten(s.w)};
}

// The factors of the block's tile, in shared memory before the barriers: its tokens' notes, then
// its columns' factors.
class TileFactors {
  public:
    FP4_DEVICE TileFactors(const Call &call, const Place &place, const FoldNotes &notes)
        : tokens(dynamic_shared() + call.tiling.shared_bytes - FP4_BARRIER_BYTES -
                 FP4_FOLD_SHARED_BYTES),
          cols(tokens + call.tiling.tokens * FP4_FOLD_TOKEN_BYTES) {
        int i = int(threadIdx.x);
        if (i < call.tiling.tokens && place.token + i < call.m)
            shared_at<FoldedToken>(tokens + i * FP4_FOLD_TOKEN_BYTES) =
                notes.tokens[place.token + i];
        if (i < call.tiling.cols && place.col + i < call.n)
            shared_at<float>(cols + 4 * i) = fold_unit(notes.top_scales[place.col + i]);
        sync_first_warps(place.warps);
    }

    FP4_DEVICE Fragment apply(const FragmentOf<int> &fragment) const {
        auto pair = shared_at<int4>(tokens + (8 * fragment.token_tile + 2 * quad_lane()) *
                                                 FP4_FOLD_TOKEN_BYTES);
        float even = __int_as_float(pair.x);
        float odd = __int_as_float(pair.z);
        float top = shared_at<float>(cols + 4 * (16 * fragment.tile + MxMm::lane_col(0)));
        float bottom = shared_at<float>(cols + 4 * (16 * fragment.tile + MxMm::lane_col(1)));
        float4 f = to_floats(fragment.sums + int4{pair.y, pair.w, pair.y, pair.w});
        return {fragment.tile,
                fragment.token_tile,
                {f.x * even * top, f.y * odd * top, f.z * even * bottom, f.w * odd * bottom}};
    }

  private:
    uint32_t tokens, cols;
};

// Third kernel.
struct FoldedProduct {
    static FP4_DEVICE int token_bytes(const Call &call) {
        return *FoldNotes(call).fits ? FP4_STEP : WIDE_STEP_BYTES;
    }

    template <int TILES, Wgmma POLICY>
    static FP4_DEVICE void run(const Call &call, const Place &place, Ring<Loads::OWN> &ring,
                               const ClusterSums &cluster) {
        FoldNotes notes(call);
        auto top_scale = [&](int half) -> uint32_t {
            int col = place.col + 16 * place.col_warp + MxMm::lane_col(half);
            return notes.top_scales[min(col, call.n - 1)];
        };
        FoldedOperands operands = {{top_scale(0), top_scale(1)}};
        if (!__shfl_sync(~0U, *notes.fits, 0)) {
            if (blockIdx.x == 0 && blockIdx.y == 0 && threadIdx.x == 0)
                misfit_flag(call) = 0;
            WideProduct<MxMm>::run<TILES, POLICY>(call, place, ring, cluster);
            return;
        }
        TileFactors factors(call, place, notes);
        WarpSums<1, TILES, int> sums;
        consume<MxMm, POLICY>(call, place, ring, operands, sums.values[0]);

        Output<MxMm> output(call, place);
        cluster.add(sums,
                    [&](const FragmentOf<int> &fragment) { output(factors.apply(fragment)); });
    }
};

fp4_status plan_folded(fp4_plan *plan, fp4_choices *choices, fp4_error *error) {
    fp4_pipeline pipeline = fp4_tiled_pipeline(choices);
    pipeline.folds_to_int8 = 1;
    FP4_TRY(fp4_plan_pipeline(plan, pipeline, error));
    int64_t tokens = fp4_round_up(plan->task.shape.m, plan->tile_rows);
    plan->workspace_bytes +=
        FP4_FOLD_HEADER_BYTES + tokens * FP4_FOLD_TOKEN_BYTES + plan->task.shape.n;
    plan->state_bytes = sizeof(int);
    return FP4_OK;
}

fp4_status plan(fp4_plan *plan, fp4_config *config, fp4_error *error) {
    if (plan->task.shape.k > FP4_FOLD_MOST_K)
        return fp4_fail(error, FP4_UNSUPPORTED, "int32 sums need K up to %d", FP4_FOLD_MOST_K);
    FP4_TRY(fp4_plan_fastest(plan, config, plan_folded, error));
    // Without an estimate, `auto` takes this step only from a user's table. A plan cannot see the
    // data, and the activations of real models do not fold.
    plan->expected_clocks = 0;
    return FP4_OK;
}

fp4_status launch(const fp4_plan *plan, const fp4_args *args, fp4_error *error) {
    Call call = make_call(plan, args);
    int threads = int(fp4_min(fp4_round_up(int64_t(4) * call.steps, WARP), MOST_FOLD_THREADS));
    FP4_TRY(launch_kernel(plan->device, fold, call,
                          {.grid = {fp4_divide_up(call.n, threads / WARP) + call.m},
                           .threads = threads,
                           .overlap = plan->overlaps,
                           .yields_shared = 1,
                           .stream = args->stream},
                          error));
    int64_t pieces = fp4_divide_up(call.m, WIDEN_TOKENS) * fp4_divide_up(call.steps, 4);
    FP4_TRY(launch_kernel(plan->device, widen_if_needed, call,
                          {.grid = {fp4_min(pieces, int64_t(4) * plan->device->units)},
                           .threads = WIDEN_THREADS,
                           .overlap = 1,
                           .yields_shared = 1,
                           .stream = args->stream},
                          error));
    return launch_pipelined<MxMm, FoldedProduct, Loads::OWN, 64, 96, 128>(plan, call, error);
}

} // namespace

FP4_VARIANT = {
    .version = FP4_VARIANT_VERSION,
    .name = "mxfp4-mm/hopper/09_int8",
    .idea = "fold the scales into int8 where they are close, for exact sums at twice the rate",
    .parameters = {{"tokens", "rows of A in a block's tile", FP4_BY_SHAPE, 3, {64, 96, 128}},
                   ACROSS,
                   ALONG,
                   SPLIT,
                   STAGES,
                   EARLY,
                   ALONE,
                   OVERLAP},
    .plan = plan,
    .launch = launch,
    .replay = fp4_folded_replay,
    .reads = FP4_READS_A | FP4_READS_PLAIN_B | FP4_READS_SHUFFLED_B,
    .builds_on = "08_wgmma",
    .regime = FP4_MANY_TOKENS,
    .kernel = "kernels/hopper/gemm/wgmma_gemm.cuh: wgmma_gemm",
};
