// One block stays on each unit and goes from tile to tile, with its ring kept full. Where the tiles
// do not come out even, the last are cut along K into equal runs, whose f32 sums are added in a
// fixed order. Any shape, on sm_90.
#include "kernels/hopper/persistent.cuh"

FP4_VARIANT = {
    .version = FP4_VARIANT_VERSION,
    .name = "nvfp4-gemm/hopper/02_stream_k",
    .idea = "persistent blocks, with the last tiles cut into equal runs of K",
    .parameters = {FP4_PERSISTENT_PARAMETERS},
    .plan = fp4_plan_persistent,
    .launch = fp4::launch_persistent<fp4::NvGemm>,
    .replay = fp4_schedule_replay,
};
