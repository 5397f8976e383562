// For small weights and up to about 128 tokens: the kernel that widens A brings all the weights
// into L2 while the previous call runs. It gains only where the weights are declared constant. On
// sm_90.
#include "kernels/hopper/wgmma_gemm.cuh"

FP4_VARIANT = {
    .version = FP4_VARIANT_VERSION,
    .name = "nvfp4-gemm/hopper/04_prefetched",
    .idea = "bring all the weights into L2 while the previous call runs",
    .parameters = {FP4_WGMMA_PARAMETERS},
    .plan = fp4_plan_prefetched,
    .launch = fp4::launch_wgmma<fp4::NvGemm>,
    .replay = fp4_tiling_replay,
};
