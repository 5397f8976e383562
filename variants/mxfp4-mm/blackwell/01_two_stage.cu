// One kernel quantizes A with the hardware's conversion and brings B's scales into tiles. The
// second is the NVFP4 pipeline, with a tile of scales for every two multiplies. sm_100a; any shape.
// Built for sm_100a.
#include "kernels/blackwell/pack.cuh"
#include "kernels/blackwell/pipelined.cuh"

using namespace fp4::blackwell;

using Gemm = Pipelined<FP4_MXFP4, 1>;
FP4_KERNEL(pack, PACK_THREADS, PackCall, pack_operands);
FP4_KERNEL(narrow, PIPELINED_THREADS, Call, multiply_pipelined<Gemm::Narrow>);
FP4_KERNEL(wide, PIPELINED_THREADS, Call, multiply_pipelined<Gemm::Wide>);

static fp4_status plan(fp4_plan *plan, fp4_config *config, fp4_error *error) {
    plan->workspace_bytes = Packed(plan->task.shape).end;
    return Gemm::plan(plan, config, error);
}

static fp4_status launch(const fp4_plan *plan, const fp4_args *args, fp4_error *error) {
    Operands operands;
    FP4_TRY(queue_pack(pack, plan, args, &operands, error));
    return Gemm::queue(narrow, wide, plan, args, operands, error);
}

FP4_VARIANT = {
    .version = FP4_VARIANT_VERSION,
    .name = "mxfp4-mm/blackwell/01_two_stage",
    .idea = "quantize A by the hardware's conversion, then pipelined tcgen05",
    .parameters = {FP4_PIPELINED_PARAMETERS},
    .plan = plan,
    .launch = launch,
    .replay = fp4_blackwell_replay,
    .reads = FP4_READS_A | FP4_READS_PLAIN_B,
    .kernel = "kernels/blackwell/pipelined.cuh: multiply_pipelined",
};
