// Stream-K. Builds on 08_wgmma. New: one persistent block on each SM goes from tile to tile with
// its ring kept full, and the last, partial wave is cut along K into equal runs, whose f32 sums are
// added in a fixed order. Any shape.
// Built for sm_90a.
#include "kernels/hopper/gemm/persistent.cuh"

using namespace fp4;
using namespace fp4::pipelined;

static fp4_status plan(fp4_plan *plan, fp4_choices *choices, fp4_error *error) {
    return fp4_plan_pipeline(plan, fp4_persistent_pipeline(choices), error);
}

FP4_VARIANT = {
    .version = FP4_VARIANT_VERSION,
    .name = "mxfp4-mm/hopper/13_stream_k",
    .idea = "persistent blocks, with the last tiles cut into equal runs of K",
    .parameters = {ACROSS, STAGES, EARLY, DEAL, OVERLAP},
    .plan = fastest<plan>,
    .launch = launch_persistent<MxMm>,
    .replay = fp4_schedule_replay,
    .reads = FP4_READS_A | FP4_READS_SHUFFLED_B,
    .builds_on = "08_wgmma",
    .regime = FP4_MANY_TOKENS,
    .kernel = "kernels/hopper/gemm/persistent.cuh: persistent_gemm",
};
