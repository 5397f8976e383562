// Both products have their sums in tensor memory at once, so a stage holds A once for the two, and
// the gate is the epilogue: one launch, and no workspace. sm_100a; any shape.
// Built for sm_100a.
#include "kernels/blackwell/in_turn.cuh"

using namespace fp4::blackwell;

using Stage = StageOf<FP4_NVFP4, 128, 2>;
FP4_KERNEL(multiply, IN_TURN_THREADS, Call, multiply_in_turn<Stage>);

static fp4_status plan(fp4_plan *plan, fp4_config *, fp4_error *error) {
    return plan_stages<Stage>(plan, 100, 1, error);
}

static fp4_status launch(const fp4_plan *plan, const fp4_args *args, fp4_error *error) {
    return queue_tiles<Stage>(multiply, plan, nvfp4_operands(args), output_of(plan, args),
                              args->stream, error);
}

FP4_VARIANT = {
    .version = FP4_VARIANT_VERSION,
    .name = "nvfp4-dual/blackwell/02_fused",
    .idea = "both accumulators in tensor memory, A loaded once, the gate as the epilogue",
    .plan = plan,
    .launch = launch,
    .replay = fp4_blackwell_replay,
    .reads = FP4_READS_A | FP4_READS_PLAIN_B | FP4_READS_SHUFFLED_B | FP4_READS_SHUFFLED_A,
    .builds_on = "01_unfused",
    .kernel = "kernels/blackwell/in_turn.cuh: multiply_in_turn",
};
