#include "kernels/hopper/gemm/gate_kernel.h"

#include "kernels/hopper/parts/output.cuh"

using namespace fp4;

namespace {

constexpr int THREADS = 256;

struct Job {
    Call call;
    const float *sums;
    int64_t row_floats, product_floats;
};

__global__ void __launch_bounds__(THREADS) gate(const __grid_constant__ Job job) {
    int64_t row = blockIdx.x;
    int col = 4 * int(blockIdx.y * THREADS + threadIdx.x);
    if (col >= job.call.n)
        return;
    const float *sums = job.sums + row * job.row_floats + col;
    float4 x = *reinterpret_cast<const float4 *>(sums);
    float4 y = *reinterpret_cast<const float4 *>(sums + job.product_floats);
    Finish<NvDual> finish(job.call);
    static_cast<uint2 *>(job.call.args.c)[(row * job.call.n + col) / 4] = {
        finish.gated_pair({x.x, x.y}, {y.x, y.y}), finish.gated_pair({x.z, x.w}, {y.z, y.w})};
}

} // namespace

fp4_status fp4_launch_gate(const fp4_plan *plan, const fp4_args *args, const float *sums,
                           int64_t row_floats, int64_t product_floats, fp4_error *error) {
    fp4_shape shape = plan->task.shape;
    return launch_kernel(plan->device, gate,
                         Job{make_call(plan, args), sums, row_floats, product_floats},
                         {.grid = {shape.l * shape.m, fp4_divide_up(shape.n / 4, THREADS)},
                          .threads = THREADS,
                          .stream = args->stream},
                         error);
}
