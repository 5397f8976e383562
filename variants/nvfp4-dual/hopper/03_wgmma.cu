// A is widened once for the whole card, in a first kernel, and wgmma reads it from shared memory.
// Each instruction takes 8 rows of B1 and the same 8 of B2 in a warp, widened in registers while
// the one before runs. Any shape, on sm_90.
#include "kernels/hopper/wgmma_gemm.cuh"

FP4_VARIANT = {
    .version = FP4_VARIANT_VERSION,
    .name = "nvfp4-dual/hopper/03_wgmma",
    .idea = "wgmma on weights widened in registers, with A streamed by TMA",
    .parameters = {FP4_WGMMA_PARAMETERS},
    .plan = fp4_plan_wgmma,
    .launch = fp4::launch_wgmma<fp4::NvDual>,
    .replay = fp4_tiling_replay,
};
