// The tile is chosen for the shape, so that nearly every unit has work: 16 to 128 tokens by 64 to
// 256 rows of weights, with K shared among warpgroups or a cluster where tiles are few. Any shape,
// on sm_90.
#include "kernels/hopper/wgmma_gemm.cuh"

FP4_VARIANT = {
    .version = FP4_VARIANT_VERSION,
    .name = "nvfp4-dual/hopper/06_tiles",
    .idea = "choose the tile and split K, so that every unit has work",
    .parameters = {FP4_WGMMA_PARAMETERS},
    .plan = fp4_plan_wgmma,
    .launch = fp4::launch_wgmma<fp4::NvDual>,
    .replay = fp4_tiling_replay,
};
