// For decoding, M up to about 16, where reading the weights is all that counts. One launch: a
// block widens its slice of A into shared memory, and its warps stream the weights past it.
// Any shape whose slice of A fits.
#include "kernels/hopper/resident_gemm.cuh"

FP4_VARIANT = {
    .version = FP4_VARIANT_VERSION,
    .name = "nvfp4-dual/hopper/04_resident",
    .idea = "for decoding: keep A in shared memory and stream the weights",
    .parameters = {FP4_RESIDENT_PARAMETERS},
    .plan = fp4_plan_resident,
    .launch = fp4::launch_resident<fp4::NvDual>,
    .replay = fp4_tiling_replay,
};
