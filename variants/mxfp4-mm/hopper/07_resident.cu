// For small M. A block quantizes its whole slice of A once and keeps it in shared memory, so the
// loop has no barrier and only widens weights, which asynchronous copies fetch several steps
// ahead. K is split across a cluster, whose blocks add through each other's shared memory.
// Any shape whose slice of A fits.
#include "kernels/hopper/resident_gemm.cuh"

FP4_VARIANT = {
    .version = FP4_VARIANT_VERSION,
    .name = "mxfp4-mm/hopper/07_resident",
    .idea = "keep quantized A in shared memory, stream the weights, split K in a cluster",
    .parameters = {FP4_RESIDENT_PARAMETERS},
    .plan = fp4_plan_resident,
    .launch = fp4::launch_resident<fp4::MxMm>,
    .replay = fp4_tiling_replay,
};
