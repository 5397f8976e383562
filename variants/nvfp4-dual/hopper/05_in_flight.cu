// Dequantizing overlaps multiplying. Builds on 04_tma. New: Wgmma::IN_FLIGHT. A warp does not wait
// for its wgmma, but dequantizes the next weights into other registers, and frees each stage one
// step later. Any shape.
// Built for sm_90a.
#include "kernels/hopper/gemm/wgmma_gemm.cuh"

using namespace fp4;

static fp4_status plan(fp4_plan *plan, fp4_choices *choices, fp4_error *error) {
    fp4_pipeline pipeline = {.tokens = FP4_ONE_TILE,
                             .across = 2,
                             .stages = 4,
                             .early = 2,
                             .overlap = fp4_chosen(choices, "overlap"),
                             .unranked = 1};
    return fp4_plan_pipeline(plan, pipeline, error);
}

static fp4_status launch(const fp4_plan *plan, const fp4_args *args, fp4_error *error) {
    Call call = make_call(plan, args);
    FP4_TRY(launch_widening<Nv>(plan, call, error));
    auto kernel = wgmma_gemm<NvDual, WideProduct<NvDual>, FP4_ONE_TILE / 8, Loads::OWN,
                             Consumers::UP_TO_THREE, Wgmma::IN_FLIGHT>;
    return launch_mapped(plan, call, kernel, tile_launch(plan, call, Stage::LATER), error);
}

FP4_VARIANT = {
    .version = FP4_VARIANT_VERSION,
    .name = "nvfp4-dual/hopper/05_in_flight",
    .idea = "widen the next weights while wgmma runs",
    .parameters = {OVERLAP},
    .plan = fastest<plan>,
    .launch = launch,
    .replay = fp4_tiling_replay,
    .reads = FP4_READS_A | FP4_READS_PLAIN_B | FP4_READS_SHUFFLED_B | FP4_READS_SHUFFLED_A,
    .builds_on = "04_tma",
    .regime = FP4_MANY_TOKENS,
    .kernel = "kernels/hopper/gemm/wgmma_gemm.cuh: wgmma_gemm",
};
