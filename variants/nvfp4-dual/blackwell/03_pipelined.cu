// Warp specialization: TMA fills later stages while the tensor core multiplies this one, each
// driven by a warp of its own, and the scales are prefetched. Tiles are 64 wide where that gives
// more SMs work. sm_100a; any shape.
// Built for sm_100a.
#include "kernels/blackwell/pipelined.cuh"

using namespace fp4::blackwell;

using Gemm = Pipelined<FP4_NVFP4, 2>;
FP4_KERNEL(narrow, PIPELINED_THREADS, Call, multiply_pipelined<Gemm::Narrow>);
FP4_KERNEL(wide, PIPELINED_THREADS, Call, multiply_pipelined<Gemm::Wide>);

static fp4_status launch(const fp4_plan *plan, const fp4_args *args, fp4_error *error) {
    return Gemm::queue(narrow, wide, plan, args, nvfp4_operands(args), error);
}

FP4_VARIANT = {
    .version = FP4_VARIANT_VERSION,
    .name = "nvfp4-dual/blackwell/03_pipelined",
    .idea = "TMA stages, specialised warps, scales prefetched, tile width by shape",
    .parameters = {FP4_PIPELINED_PARAMETERS},
    .plan = Gemm::plan,
    .launch = launch,
    .replay = fp4_blackwell_replay,
    .reads = FP4_READS_A | FP4_READS_PLAIN_B | FP4_READS_SHUFFLED_B | FP4_READS_SHUFFLED_A,
    .builds_on = "02_fused",
    .kernel = "kernels/blackwell/pipelined.cuh: multiply_pipelined",
};
