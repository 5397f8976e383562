// wgmma and TMA, for M from about 32. Builds on 06_slabs. New: a first kernel quantizes A once for
// all blocks, and a producer warp streams it to consumer warpgroups, which dequantize the weights
// in registers. Any shape. nvfp4-dual/hopper/03 to 06 build this kernel up one idea at a time.
// Built for sm_90a.
#include "kernels/hopper/gemm/wgmma_gemm.cuh"

using namespace fp4;
using namespace fp4::pipelined;

static fp4_status plan(fp4_plan *plan, fp4_choices *choices, fp4_error *error) {
    return fp4_plan_pipeline(plan, fp4_tiled_pipeline(choices), error);
}

FP4_VARIANT = {
    .version = FP4_VARIANT_VERSION,
    .name = "mxfp4-mm/hopper/08_wgmma",
    .idea = "wgmma on weights widened in registers, with A streamed by TMA",
    .parameters = {TOKENS, ACROSS, ALONG, SPLIT, STAGES, EARLY, ALONE, OVERLAP},
    .plan = fastest<plan>,
    .launch = launch_wgmma<MxMm>,
    .replay = fp4_tiling_replay,
    .reads = FP4_READS_A | FP4_READS_SHUFFLED_B,
    .builds_on = "06_slabs",
    .regime = FP4_MANY_TOKENS,
    .kernel = "kernels/hopper/gemm/wgmma_gemm.cuh: wgmma_gemm",
};
