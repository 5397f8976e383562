// For M up to 16. One launch and no workspace: each block widens its own slice of A, and the
// weights go straight into registers. A call's first weights are brought into L2 while the call
// before it ends. Any shape whose slice of A fits, on sm_90.
#include "kernels/hopper/decode.cuh"

FP4_VARIANT = {
    .version = FP4_VARIANT_VERSION,
    .name = "mxfp4-mm/hopper/11_decode",
    .idea = "one launch for a few tokens, with weights prefetched during the previous call",
    .parameters = {FP4_DECODE_PARAMETERS},
    .plan = fp4_plan_decode,
    .launch = fp4::launch_decode<fp4::MxMm>,
    .replay = fp4_tiling_replay,
};
