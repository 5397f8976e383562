// TMA multicast. Builds on 06_tiles. New: Loads::MULTICAST. Blocks side by side need the same tile
// of A, so in a cluster each loads a part of it into the shared memory of all, and L2 is read once.
// Any shape.
// Built for sm_90a.
#include "kernels/hopper/gemm/wgmma_gemm.cuh"

using namespace fp4;
using namespace fp4::pipelined;

static fp4_status plan(fp4_plan *plan, fp4_choices *choices, fp4_error *error) {
    fp4_pipeline pipeline = {.tokens = fp4_chosen(choices, "tokens"),
                             .across = fp4_chosen(choices, "across"),
                             .along = fp4_chosen(choices, "along"),
                             .split = fp4_chosen(choices, "split"),
                             .stages = fp4_chosen(choices, "stages"),
                             .early = fp4_chosen(choices, "early"),
                             .overlap = fp4_chosen(choices, "overlap"),
                             .multicast_blocks = fp4_chosen(choices, "share")};
    return fp4_plan_pipeline(plan, pipeline, error);
}

static fp4_status launch(const fp4_plan *plan, const fp4_args *args, fp4_error *error) {
    Call call = make_call(plan, args);
    FP4_TRY(launch_widening<Nv>(plan, call, error));
    return launch_pipelined<NvDual, WideProduct<NvDual>, Loads::MULTICAST, 64, 128>(plan, call,
                                                                                    error);
}

FP4_VARIANT = {
    .version = FP4_VARIANT_VERSION,
    .name = "nvfp4-dual/hopper/07_multicast",
    .idea = "a cluster shares the loads of A by multicast",
    .parameters =
        {{"tokens", "rows of A in a block's tile", FP4_BY_SHAPE, 2, {64, 128}},
         ACROSS,
         ALONG,
         SPLIT,
         STAGES,
         EARLY,
         {"share", "blocks side by side that share the loads of A", FP4_BY_SHAPE, 2, {2, 4}},
         OVERLAP},
    .plan = fastest<plan>,
    .launch = launch,
    .replay = fp4_tiling_replay,
    .reads = FP4_READS_A | FP4_READS_PLAIN_B | FP4_READS_SHUFFLED_B,
    .builds_on = "06_tiles",
    .regime = FP4_MANY_TOKENS,
    .kernel = "kernels/hopper/gemm/wgmma_gemm.cuh: wgmma_gemm",
};
