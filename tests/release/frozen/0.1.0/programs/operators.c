/* Multiplies by MXFP4 weights as an application does, and judges the result by the reference.
 *
 *     cc operators.c $(pkg-config --cflags --libs fp4lab) && ./a.out [nvidia | amd]
 *
 * The device's table supplies memory and a stream here. cudaMalloc and your own stream do as well.
 */
#include <stdio.h>
#include <string.h>

#include <fp4lab.h>

enum { M = 4, N = 64, K = 256 };
enum { A, DATA, SCALES, SHUFFLED_DATA, SHUFFLED_SCALES, C, WORKSPACE, BUFFERS };

static uint16_t a[M * K], w[N * K], c[M * N];
static uint8_t w_data[N * K / 2], w_scales[N * K / 32], a_data[M * K / 2], a_scales[M * K / 32];

static fp4_status multiply(fp4_device *device, void **buffers, fp4_error *error) {
    fp4_task task = {FP4_MXFP4_MM, {M, N, K, 1}, FP4_BF16, .constant_weights = 1};
    fp4_weights_shape shape = {FP4_MXFP4, N, K, 1};
    fp4_operator op;
    FP4_TRY(fp4_operator_create(device, &task, 0, &op, error));

    const void *host[BUFFERS] = {a, w_data, w_scales};
    int64_t bytes[BUFFERS] = {sizeof a, sizeof w_data, sizeof w_scales, [C] = sizeof c};
    bytes[WORKSPACE] = op.workspace_bytes;
    FP4_TRY(fp4_weights_bytes(shape, &bytes[SHUFFLED_DATA], &bytes[SHUFFLED_SCALES], error));
    for (int i = 0; i < BUFFERS; i++) {
        FP4_TRY(device->runtime->allocate(device, bytes[i], &buffers[i], error));
        if (host[i])
            FP4_TRY(device->runtime->upload(device, buffers[i], host[i], bytes[i], error));
    }
    FP4_TRY(fp4_weights_convert(device, shape, buffers[DATA], buffers[SCALES],
                                buffers[SHUFFLED_DATA], buffers[SHUFFLED_SCALES], device->stream,
                                error));

    /* All above is for once. This is the call. */
    fp4_args args = {
        .a_bf16 = buffers[A],
        .b = {{buffers[DATA], buffers[SCALES], buffers[SHUFFLED_DATA], buffers[SHUFFLED_SCALES]}},
        .c = buffers[C],
        .workspace = buffers[WORKSPACE],
        .stream = device->stream};
    FP4_TRY(fp4_operator_run(&op, &args, error));
    printf("%s: %s\n", device->name, op.plan.note);
    return device->runtime->download(device, c, buffers[C], sizeof c, error);
}

static fp4_status run(fp4_processor processor, fp4_error *error) {
    for (int i = 0; i < N * K; i++)
        w[i] = fp4_bf16_round((float)(i * 37 % 101 - 50));
    memcpy(a, w + 5, sizeof a);
    fp4_product product = {.out_type = FP4_BF16};
    FP4_TRY(fp4_quantize(FP4_MX_EVEN, &(fp4_floats){FP4_BF16, M, K, a}, NULL, a_data, a_scales,
                         &product.a, 0, error));
    FP4_TRY(fp4_quantize(FP4_MX_EVEN, &(fp4_floats){FP4_BF16, N, K, w}, NULL, w_data, w_scales,
                         &product.b[0], 0, error));

    fp4_device device;
    void *buffers[BUFFERS] = {NULL};
    FP4_TRY(fp4_device_open(processor, &device, error));
    fp4_status status = multiply(&device, buffers, error);
    for (int i = 0; i < BUFFERS; i++)
        device.runtime->release(&device, buffers[i]);
    fp4_device_close(&device);
    FP4_TRY(status);

    for (int i = 0; i < M * N; i++)
        if (fp4_bf16_value(c[i]) != fp4_gemm_at(&product, i / N, i % N))
            return fp4_fail(error, FP4_DEVICE_ERROR, "output %d is not the exact one", i);
    return FP4_OK;
}

int main(int argc, char **argv) {
    fp4_processor gpu = argc > 1 && strcmp(argv[1], "amd") == 0 ? FP4_AMD_GPU : FP4_NVIDIA_GPU;
    fp4_error error;
    fp4_status status = run(argc > 1 ? gpu : FP4_HOST_CPU, &error);
    puts(status == FP4_OK ? "exact" : error.text);
    return status != FP4_OK;
}
