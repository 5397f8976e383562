/* Quantizers that are wrong on purpose, each in one way. */
#include "tests/reference/support.h"

#include "experiments/studies/quantizers/quantizers.h"
#include "kernels/cpu/cpu.h"

typedef enum fault {
    MINUS_ZERO,
    BLOCK_SCALE,
    DIRTY_PADDING,
    UNWRITTEN_CODES,
    UNDERRUN,
    TENSOR_SCALE,
    IGNORED_STRIDE
} fault;

static fault planted;

static void spoil(const fp4_quantizer_args *args) {
    for (int64_t i = 0; planted == MINUS_ZERO && i < args->rows * args->cols / 2; i++)
        if (args->values[2 * i] == 0x8000)
            args->data[i] |= 8;
    if (planted == DIRTY_PADDING && args->rows == 3)
        args->scales[511] = 1;
    if (planted == BLOCK_SCALE && args->rows == 3)
        args->scales[16] ^= 1;
    if (planted == UNDERRUN)
        args->data[-1] = 0;
    if (planted == TENSOR_SCALE && !args->calibrated)
        *args->tensor_scale *= 1 + 0x1p-23F;
}

/* It has one recipe and one layout, which keeps the test short. */
static fp4_status faulty_quantize(fp4_device *device, const fp4_quantizer_args *args,
                                  fp4_error *error) {
    if (args->recipe != FP4_NV_MODELOPT || !args->scale_layout ||
        *args->scale_layout != FP4_BLOCKED)
        return fp4_fail(error, FP4_UNSUPPORTED, "not here");
    uint8_t before = args->data[0];
    FP4_TRY(fp4_cpu_runtime.quantize(device, args, error));
    args->data[0] = planted == UNWRITTEN_CODES ? before : args->data[0];
    spoil(args);
    return FP4_OK;
}

static fp4_status faulty_block_scales(fp4_device *device, const fp4_strided_scales *from,
                                      uint8_t *to, void *stream, fp4_error *error) {
    fp4_strided_scales own = *from;
    own.strides[5] = planted == IGNORED_STRIDE ? 0 : own.strides[5];
    return fp4_cpu_runtime.block_scales(device, &own, to, stream, error);
}

static void require_caught(fault which, const char *operation, const char *words) {
    static fp4_quantizer_results results;
    fp4_runtime runtime = fp4_cpu_runtime;
    runtime.quantize = faulty_quantize;
    runtime.block_scales = faulty_block_scales;
    planted = which;
    fp4_device device;
    FP4_REQUIRE_OK(runtime.open(&device, &error));
    device.runtime = &runtime;
    FP4_REQUIRE_OK(fp4_quantizers_run(&device, &(fp4_quantizer_request){0}, &results, &error));
    runtime.close(&device);
    cr_assert_eq(results.count, 2 + 5, "what a device lacks has no row");
    int caught = 0;
    for (const fp4_quantizer_row *row = results.rows; row < results.rows + results.count; row++) {
        cr_assert(!row->failures || strcmp(row->operation, operation) == 0, "%s", row->note);
        caught |= row->failures && strstr(row->note, words);
    }
    cr_assert(caught, "no '%s' in '%s'", words, results.rows[0].note);
}

Test(quantizer_faults, a_kept_minus_zero_is_caught) {
    require_caught(MINUS_ZERO, "nv-modelopt", "is 8, not 0, for 0x8000");
}

Test(quantizer_faults, a_wrong_block_scale_is_caught) {
    require_caught(BLOCK_SCALE, "nv-modelopt", "the scale of row 1, block 0");
}

Test(quantizer_faults, padding_that_is_not_zero_is_caught) {
    require_caught(DIRTY_PADDING, "nv-modelopt", "byte 511 of the scales is padding");
}

Test(quantizer_faults, codes_that_were_not_written_are_caught) {
    require_caught(UNWRITTEN_CODES, "nv-modelopt", "the code at row 0, column");
}

Test(quantizer_faults, a_write_outside_the_codes_is_caught) {
    require_caught(UNDERRUN, "nv-modelopt", "a guard was overwritten: byte -1 of the codes");
}

Test(quantizer_faults, a_tensor_scale_one_place_off_is_caught) {
    require_caught(TENSOR_SCALE, "nv-modelopt", "the tensor scale is");
}

Test(quantizer_faults, an_ignored_stride_is_caught) {
    require_caught(IGNORED_STRIDE, "block_scales", "2x2x3 scales: byte");
}

Test(quantizer_faults, bad_arguments_are_refused) {
    uint16_t *values = scratch_memory(256);
    uint8_t *data = scratch_memory(64), scales[8];
    const fp4_quantizer_args good = {FP4_NV_TORCHAO, 1, 48, values, data, scales, .overlap = 0};
    FP4_REQUIRE_OK(fp4_quantizer_validate(&good, &error));
    fp4_quantizer_args bad[] = {good, good, good, good};
    bad[0].recipe = FP4_MX_EVEN;
    bad[1].recipe = FP4_NV_VLLM;
    bad[2].values++;
    bad[3].calibrated = 1;
    static const char *const words[] = {"blocks of 32", "place for its", "aligned to 16",
                                        "has one level"};
    for (int i = 0; i < FP4_COUNT(bad); i++)
        FP4_REQUIRE_REFUSAL(fp4_quantizer_validate(&bad[i], &error), words[i]);
    int64_t tiles = 0;
    fp4_strided_scales empty = {.extent = {1, 0, 1}, .start = scales};
    FP4_REQUIRE_REFUSAL(fp4_strided_scales_validate(&empty, data, &tiles, &error), "1 to 2^20");
}
