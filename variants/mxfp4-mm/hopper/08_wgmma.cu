// For M from about 32. A is quantized once for the whole card, in a first kernel. wgmma reads it
// from shared memory, where the copy engine puts it, and runs while the warps widen the next
// weights in registers. Any shape, on sm_90.
#include "kernels/hopper/wgmma_gemm.cuh"

FP4_VARIANT = {
    .version = FP4_VARIANT_VERSION,
    .name = "mxfp4-mm/hopper/08_wgmma",
    .idea = "wgmma on weights widened in registers, with A streamed by TMA",
    .parameters = {FP4_WGMMA_PARAMETERS},
    .plan = fp4_plan_wgmma,
    .launch = fp4::launch_wgmma<fp4::MxMm>,
    .replay = fp4_tiling_replay,
};
