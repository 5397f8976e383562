// Blocks side by side need the same panels of A. In a cluster, each fetches a part of them into the
// shared memory of all, so L2 is read once. Any shape, on sm_90.
#include "kernels/hopper/wgmma_gemm.cuh"

FP4_VARIANT = {
    .version = FP4_VARIANT_VERSION,
    .name = "nvfp4-dual/hopper/07_multicast",
    .idea = "a cluster shares the loads of A by multicast",
    .parameters = {FP4_MULTICAST_PARAMETERS},
    .plan = fp4_plan_multicast,
    .launch = fp4::launch_multicast<fp4::NvDual>,
    .replay = fp4_tiling_replay,
};
