// wgmma behind a TMA producer: nvfp4-dual's 06_tiles with one product, so that a warp's 16 rows of
// weights are 16 columns of C. Any shape.
// Built for sm_90a.
#include "kernels/hopper/gemm/wgmma_gemm.cuh"

using namespace fp4;
using namespace fp4::pipelined;

static fp4_status plan(fp4_plan *plan, fp4_choices *choices, fp4_error *error) {
    return fp4_plan_pipeline(plan, fp4_tiled_pipeline(choices), error);
}

FP4_VARIANT = {
    .version = FP4_VARIANT_VERSION,
    .name = "nvfp4-gemm/hopper/01_wgmma",
    .idea = "wgmma on weights widened in registers, with A streamed by TMA",
    .parameters = {TOKENS, ACROSS, ALONG, SPLIT, STAGES, EARLY, ALONE, OVERLAP},
    .plan = fastest<plan>,
    .launch = launch_wgmma<NvGemm>,
    .replay = fp4_tiling_replay,
    .reads = FP4_READS_A | FP4_READS_PLAIN_B | FP4_READS_SHUFFLED_B,
    .kernel = "kernels/hopper/gemm/wgmma_gemm.cuh: wgmma_gemm",
};
