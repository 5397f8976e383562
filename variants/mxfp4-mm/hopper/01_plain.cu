// The problem as it is stated, and the start of the ladder: a thread for each output, no tensor
// cores, and every address computed per element. Each thread quantizes its row of A again. It
// declines large shapes.
#include "kernels/cuda/formats/quantize.cuh"
#include "kernels/hopper/parts/call.cuh"

using namespace fp4;

namespace {

constexpr int THREADS = 128;
constexpr double MOST_MULTIPLIES = 4e9;

FP4_DEVICE float scale_value(uint32_t byte) {
    return byte == 255 ? nanf("") : ldexpf(1, int(byte) - 127);
}

FP4_DEVICE float code_value(uint32_t code) {
    uint32_t size = code & 7;
    float value = size < 2 ? 0.5f * float(size) : float((2 + size % 2) << (size / 2)) / 4;
    return code & 8 ? -value : value;
}

FP4_DEVICE float nearest_code_value(float y) {
    float size = fabsf(y);
    if (size < 2)
        return rintf(2 * y) / 2;
    return size < 4 ? rintf(y) : 2 * rintf(y / 2);
}

__global__ void __launch_bounds__(THREADS) multiply(const __grid_constant__ Call call) {
    int64_t row = blockIdx.x;
    int64_t col = int64_t(blockIdx.y) * THREADS + threadIdx.x;
    if (col >= call.n)
        return;
    const uint16_t *a = call.args.a_bf16;
    const fp4_operand &b = call.args.b[0];

    float sum = 0;
    for (int first = 0; first < call.k; first += Mx::BLOCK) {
        uint32_t largest = 0;
        for (int k = first; k < first + Mx::BLOCK; k++)
            largest = max(largest, a[row * call.k + k] & 0x7FFFU);
        float a_scale = scale_value(mx_even().scale_byte(largest));
        float inverse = 1 / a_scale;
        float b_scale = scale_value(b.scales[(col * call.k + first) / Mx::BLOCK]);

        for (int k = first; k < first + Mx::BLOCK; k++) {
            float x = __uint_as_float(uint32_t(a[row * call.k + k]) << 16);
            uint32_t code = b.data[(col * call.k + k) / 2] >> (4 * (k % 2)) & 15;
            sum = fmaf(nearest_code_value(x * inverse) * a_scale, code_value(code) * b_scale, sum);
        }
    }
    static_cast<uint16_t *>(call.args.c)[row * call.n + col] = uint16_t(bf16_pair(sum, 0));
}

fp4_status plan(fp4_plan *plan, fp4_config * /*config*/, fp4_error *error) {
    fp4_shape shape = plan->task.shape;
    if (double(shape.m) * double(shape.n) * double(shape.k) > MOST_MULTIPLIES)
        return fp4_fail(error, FP4_UNSUPPORTED, "too slow past %.0e multiplies", MOST_MULTIPLIES);
    plan->tile_rows = 1;
    plan->tile_cols = THREADS;
    return FP4_OK;
}

fp4_status launch(const fp4_plan *plan, const fp4_args *args, fp4_error *error) {
    Call call = make_call(plan, args);
    return launch_kernel(plan->device, multiply, call,
                         {.grid = {call.m, fp4_divide_up(call.n, THREADS)},
                          .threads = THREADS,
                          .stream = args->stream},
                         error);
}

float replay(const fp4_plan * /*plan*/, const fp4_product *product, int64_t row, int64_t col) {
    float sum = 0;
    for (int64_t first = 0; first < product->a.cols; first += Mx::BLOCK) {
        float a[Mx::BLOCK];
        float b[Mx::BLOCK];
        fp4_matrix_values(&product->a, row, first, Mx::BLOCK, a);
        fp4_matrix_values(&product->b[0], col, first, Mx::BLOCK, b);
        for (int i = 0; i < Mx::BLOCK; i++)
            sum = fmaf(a[i], b[i], sum);
    }
    return sum;
}

} // namespace

FP4_VARIANT = {
    .version = FP4_VARIANT_VERSION,
    .name = "mxfp4-mm/hopper/01_plain",
    .idea = "a thread for each output, without tensor cores",
    .plan = plan,
    .launch = launch,
    .replay = replay,
    .reads = FP4_READS_A | FP4_READS_PLAIN_B,
};
