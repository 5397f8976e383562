// Decoding, for M up to 16, in one launch with no workspace. Builds on 02_fused, with A dequantized
// once for a block. New: each block uses at most half an SM, so the next launch can start beside it
// and prefetch its weights into L2. Any shape whose slice of A fits shared memory.
// Built for sm_90a.
#include "kernels/hopper/gemm/decode.cuh"

using namespace fp4;
using namespace fp4::decoding;

FP4_VARIANT = {
    .version = FP4_VARIANT_VERSION,
    .name = "nvfp4-dual/hopper/10_decode",
    .idea = "one launch for a few tokens, with weights prefetched during the previous call",
    .parameters = {TOKENS, WIDE, ACROSS, ALONG, SPLIT, EARLY, OVERLAP},
    .plan = fastest<plan_decode>,
    .launch = launch_decode<NvDual>,
    .replay = fp4_tiling_replay,
    .reads = FP4_READS_A | FP4_READS_PLAIN_B | FP4_READS_SHUFFLED_B,
    .builds_on = "02_fused",
    .regime = FP4_FEW_TOKENS,
    .kernel = "kernels/hopper/gemm/decode.cuh: decode",
};
