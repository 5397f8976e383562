// The dual problem's decoding kernel with one product, for M up to about 16. Any shape whose slice
// of A fits in shared memory.
#include "kernels/hopper/resident_gemm.cuh"

FP4_VARIANT = {
    .version = FP4_VARIANT_VERSION,
    .name = "nvfp4-gemm/hopper/02_resident",
    .idea = "for decoding: keep A in shared memory and stream the weights",
    .parameters = {FP4_RESIDENT_PARAMETERS},
    .plan = fp4_plan_resident,
    .launch = fp4::launch_resident<fp4::NvGemm>,
    .replay = fp4_tiling_replay,
};
