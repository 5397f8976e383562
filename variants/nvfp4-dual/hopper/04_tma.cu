// A producer warp has the copy engine keep a ring of four stages full, with both operands. The
// warps that multiply issue no global loads and meet no block-wide barrier. Any shape, on sm_90.
#include "kernels/hopper/wgmma_gemm.cuh"

FP4_VARIANT = {
    .version = FP4_VARIANT_VERSION,
    .name = "nvfp4-dual/hopper/04_tma",
    .idea = "a producer warp streams both operands by TMA",
    .parameters = {FP4_OVERLAP_PARAMETER},
    .plan = fp4_plan_one_tile,
    .launch = fp4::launch_one_tile<fp4::NvDual, true>,
    .replay = fp4_tiling_replay,
};
