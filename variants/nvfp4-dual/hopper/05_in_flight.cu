// A warp does not wait for its wgmma: it widens the next weights into other registers while they
// run. Any shape, on sm_90.
#include "kernels/hopper/wgmma_gemm.cuh"

FP4_VARIANT = {
    .version = FP4_VARIANT_VERSION,
    .name = "nvfp4-dual/hopper/05_in_flight",
    .idea = "widen the next weights while wgmma runs",
    .parameters = {FP4_OVERLAP_PARAMETER},
    .plan = fp4_plan_one_tile,
    .launch = fp4::launch_one_tile<fp4::NvDual, false>,
    .replay = fp4_tiling_replay,
};
