// The whole problem by NVIDIA's library, with our gate.
#include "kernels/blackwell/peer.cuh"

using namespace fp4::blackwell;

FP4_KERNEL(finish, FINISH_THREADS, FinishCall, finish_sums<2>);

static fp4_status plan(fp4_plan *plan, fp4_config *, fp4_error *error) {
    return plan_peer(fp4_cublaslt_library, plan, 0, error);
}

static fp4_status launch(const fp4_plan *plan, const fp4_args *args, fp4_error *error) {
    return queue_peer(fp4_cublaslt_library, &finish, plan, args, nvfp4_operands(args), 0, error);
}

FP4_VARIANT = {
    .version = FP4_VARIANT_VERSION,
    .name = "nvfp4-dual/blackwell/peer_cublaslt",
    .idea = "two of cuBLASLt's block-scaled GEMMs into f32, then a gate kernel",
    .plan = plan,
    .launch = launch,
    .reads = FP4_READS_A | FP4_READS_PLAIN_B | FP4_READS_SHUFFLED_B | FP4_READS_SHUFFLED_A,
};
