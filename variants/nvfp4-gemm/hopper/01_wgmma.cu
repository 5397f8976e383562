// The dual problem's wgmma kernel with one product: a warp's 16 rows of weights are 16 columns of
// C. Any shape, on sm_90.
#include "kernels/hopper/wgmma_gemm.cuh"

FP4_VARIANT = {
    .version = FP4_VARIANT_VERSION,
    .name = "nvfp4-gemm/hopper/01_wgmma",
    .idea = "wgmma on weights widened in registers, with A streamed by TMA",
    .parameters = {FP4_WGMMA_PARAMETERS},
    .plan = fp4_plan_wgmma,
    .launch = fp4::launch_wgmma<fp4::NvGemm>,
    .replay = fp4_tiling_replay,
};
