// The epilogue overlaps the main loop. Builds on 08_stream_k. New: half of the warpgroups run `lag`
// steps behind the others, so while one half computes the gate, the other has the tensor cores.
// That needs several tiles for each SM. Any shape.
// Built for sm_90a.
#include "kernels/hopper/gemm/persistent.cuh"

using namespace fp4;
using namespace fp4::pipelined;

constexpr fp4_parameter LAG = {
    "lag", "steps by which half of the warpgroups start late", 2, 3, {1, 2, 3}};

static fp4_status plan(fp4_plan *plan, fp4_choices *choices, fp4_error *error) {
    fp4_pipeline pipeline = fp4_persistent_pipeline(choices);
    pipeline.lag = fp4_chosen(choices, "lag");
    return fp4_plan_pipeline(plan, pipeline, error);
}

FP4_VARIANT = {
    .version = FP4_VARIANT_VERSION,
    .name = "nvfp4-dual/hopper/09_staggered",
    .idea = "stagger the warpgroups, so that one half's gate overlaps the other's multiplies",
    .parameters = {ACROSS, STAGES, EARLY, DEAL, OVERLAP, LAG},
    .plan = fastest<plan>,
    .launch = launch_persistent<NvDual>,
    .replay = fp4_schedule_replay,
    .reads = FP4_READS_A | FP4_READS_PLAIN_B | FP4_READS_SHUFFLED_B,
    .builds_on = "08_stream_k",
    .regime = FP4_MANY_TOKENS,
    .kernel = "kernels/hopper/gemm/persistent.cuh: persistent_gemm",
};
