// The whole problem by NVIDIA's library. A factor, if there is one, costs a second kernel.
#include "kernels/blackwell/peer.cuh"

using namespace fp4::blackwell;

FP4_KERNEL(finish, FINISH_THREADS, FinishCall, finish_sums<1>);

static fp4_status plan(fp4_plan *plan, fp4_config *, fp4_error *error) {
    return plan_peer(fp4_cublaslt_library, plan, 0, error);
}

static fp4_status launch(const fp4_plan *plan, const fp4_args *args, fp4_error *error) {
    return queue_peer(fp4_cublaslt_library, &finish, plan, args, nvfp4_operands(args), 0, error);
}

FP4_VARIANT = {
    .version = FP4_VARIANT_VERSION,
    .name = "nvfp4-gemm/blackwell/peer_cublaslt",
    .idea = "cuBLASLt's block-scaled GEMM",
    .plan = plan,
    .launch = launch,
    .reads = FP4_READS_A | FP4_READS_PLAIN_B | FP4_READS_SHUFFLED_B | FP4_READS_SHUFFLED_A,
};
