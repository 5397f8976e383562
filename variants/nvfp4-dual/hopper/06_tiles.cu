// Work for nearly every SM. Builds on 05_in_flight. New: the tile is chosen for the shape, from 16
// to 128 tokens by 64 to 256 rows of weights, with split-K among warpgroups or a cluster where
// tiles are few. Any shape.
// Built for sm_90a.
#include "kernels/hopper/gemm/wgmma_gemm.cuh"

using namespace fp4;
using namespace fp4::pipelined;

static fp4_status plan(fp4_plan *plan, fp4_choices *choices, fp4_error *error) {
    return fp4_plan_pipeline(plan, fp4_tiled_pipeline(choices), error);
}

FP4_VARIANT = {
    .version = FP4_VARIANT_VERSION,
    .name = "nvfp4-dual/hopper/06_tiles",
    .idea = "choose the tile and split K, so that every unit has work",
    .parameters = {TOKENS, ACROSS, ALONG, SPLIT, STAGES, EARLY, ALONE, OVERLAP},
    .plan = fastest<plan>,
    .launch = launch_wgmma<NvDual>,
    .replay = fp4_tiling_replay,
    .reads = FP4_READS_A | FP4_READS_PLAIN_B | FP4_READS_SHUFFLED_B,
    .builds_on = "05_in_flight",
    .kernel = "kernels/hopper/gemm/wgmma_gemm.cuh: wgmma_gemm",
};
