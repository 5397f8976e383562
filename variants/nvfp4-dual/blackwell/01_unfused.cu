// Two block-scaled GEMMs in tiles of 128x128x256 leave their f32 sums in the workspace, and a third
// kernel gates them. sm_100a; any shape.
// Built for sm_100a.
#include "kernels/blackwell/finish.cuh"
#include "kernels/blackwell/in_turn.cuh"

using namespace fp4::blackwell;

using Stage = StageOf<FP4_NVFP4, 128, 1>;
FP4_KERNEL(multiply, IN_TURN_THREADS, Call, multiply_in_turn<Stage>);
FP4_KERNEL(gate, FINISH_THREADS, FinishCall, finish_sums<2>);

static fp4_status plan(fp4_plan *plan, fp4_config *, fp4_error *error) {
    plan->workspace_bytes = 2 * sums_count(plan) * int64_t(sizeof(float));
    return plan_stages<Stage>(plan, 100, 1, error);
}

static fp4_status launch(const fp4_plan *plan, const fp4_args *args, fp4_error *error) {
    Operands both = nvfp4_operands(args);
    auto *sums = static_cast<float *>(args->workspace);
    for (int p = 0; p < 2; p++) {
        Output output = sums_at(output_of(plan, args), sums + p * sums_count(plan));
        FP4_TRY(
            queue_tiles<Stage>(multiply, plan, {both.a, {both.b[p]}}, output, args->stream, error));
    }
    return queue_finish(gate, plan, args, sums, error);
}

FP4_VARIANT = {
    .version = FP4_VARIANT_VERSION,
    .name = "nvfp4-dual/blackwell/01_unfused",
    .idea = "two tcgen05 GEMMs into f32, then a gate kernel",
    .plan = plan,
    .launch = launch,
    .replay = fp4_blackwell_replay,
    .reads = FP4_READS_A | FP4_READS_PLAIN_B | FP4_READS_SHUFFLED_B | FP4_READS_SHUFFLED_A,
    .kernel = "kernels/blackwell/in_turn.cuh: multiply_in_turn",
};
