// An L2 prefetch, for small weights and up to about 128 tokens. Builds on 01_wgmma. New: the kernel
// that prepares A, which starts during the previous call, also prefetches all the weights, so the
// main loop never waits for DRAM. It gains only where the weights are declared constant.
// Built for sm_90a.
#include "kernels/hopper/gemm/wgmma_gemm.cuh"

using namespace fp4;
using namespace fp4::pipelined;

static fp4_status plan(fp4_plan *plan, fp4_choices *choices, fp4_error *error) {
    fp4_pipeline pipeline = fp4_tiled_pipeline(choices);
    pipeline.prefetches_weights = 1;
    return fp4_plan_pipeline(plan, pipeline, error);
}

FP4_VARIANT = {
    .version = FP4_VARIANT_VERSION,
    .name = "nvfp4-gemm/hopper/04_prefetched",
    .idea = "bring all the weights into L2 while the previous call runs",
    .parameters = {TOKENS, ACROSS, ALONG, SPLIT, STAGES, EARLY, ALONE, OVERLAP},
    .plan = fastest<plan>,
    .launch = launch_wgmma<NvGemm>,
    .replay = fp4_tiling_replay,
    .reads = FP4_READS_A | FP4_READS_PLAIN_B | FP4_READS_SHUFFLED_B,
    .builds_on = "01_wgmma",
    .regime = FP4_MANY_TOKENS,
    .kernel = "kernels/hopper/gemm/wgmma_gemm.cuh: wgmma_gemm",
};
