// Our first stage, then NVIDIA's library. A release of it with no MXFP4 kernel skips the case.
#include "kernels/blackwell/pack.cuh"
#include "kernels/blackwell/peer.cuh"

using namespace fp4::blackwell;

FP4_KERNEL(pack, PACK_THREADS, PackCall, pack_operands);

static fp4_status plan(fp4_plan *plan, fp4_config *, fp4_error *error) {
    return plan_peer(fp4_cublaslt_library, plan, Packed(plan->task.shape).end, error);
}

static fp4_status launch(const fp4_plan *plan, const fp4_args *args, fp4_error *error) {
    Operands operands;
    FP4_TRY(queue_pack(pack, plan, args, &operands, error));
    return queue_peer(fp4_cublaslt_library, nullptr, plan, args, operands,
                      Packed(plan->task.shape).end, error);
}

FP4_VARIANT = {
    .version = FP4_VARIANT_VERSION,
    .name = "mxfp4-mm/blackwell/peer_cublaslt",
    .idea = "quantize A, then cuBLASLt's block-scaled GEMM",
    .plan = plan,
    .launch = launch,
    .reads = FP4_READS_A | FP4_READS_PLAIN_B,
};
