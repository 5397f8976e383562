// The dual GEMM's pipeline with one product. sm_100a; any shape.
// Built for sm_100a.
#include "kernels/blackwell/pipelined.cuh"

using namespace fp4::blackwell;

using Gemm = Pipelined<FP4_NVFP4, 1>;
FP4_KERNEL(narrow, PIPELINED_THREADS, Call, multiply_pipelined<Gemm::Narrow>);
FP4_KERNEL(wide, PIPELINED_THREADS, Call, multiply_pipelined<Gemm::Wide>);

static fp4_status launch(const fp4_plan *plan, const fp4_args *args, fp4_error *error) {
    return Gemm::queue(narrow, wide, plan, args, nvfp4_operands(args), error);
}

FP4_VARIANT = {
    .version = FP4_VARIANT_VERSION,
    .name = "nvfp4-gemm/blackwell/01_pipelined",
    .idea = "tcgen05 behind TMA stages, with specialised warps",
    .parameters = {FP4_PIPELINED_PARAMETERS},
    .plan = Gemm::plan,
    .launch = launch,
    .replay = fp4_blackwell_replay,
    .reads = FP4_READS_A | FP4_READS_PLAIN_B | FP4_READS_SHUFFLED_B | FP4_READS_SHUFFLED_A,
    .kernel = "kernels/blackwell/pipelined.cuh: multiply_pipelined",
};
