// For small weights and up to about 128 tokens. The kernel that quantizes A starts while the
// previous call runs, and so has time to bring all the weights into L2. The loop then never waits
// for memory. It gains only where the weights are declared constant. On sm_90.
#include "kernels/hopper/wgmma_gemm.cuh"

FP4_VARIANT = {
    .version = FP4_VARIANT_VERSION,
    .name = "mxfp4-mm/hopper/14_prefetched",
    .idea = "bring all the weights into L2 while the previous call runs",
    .parameters = {FP4_WGMMA_PARAMETERS},
    .plan = fp4_plan_prefetched,
    .launch = fp4::launch_wgmma<fp4::MxMm>,
    .replay = fp4_tiling_replay,
};
