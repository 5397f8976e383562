/* The part of operators.h that needs no plan: devices, their quantizers, and converting weights. */
#include "variants/devices.h"

#include <stdlib.h>
#include <string.h>

#include "kernels/descriptor.h"
#include "variants/operators.h"
#include "variants/registry.h"

static const char *const targets[][3] = {
    [FP4_HOST_CPU] = {"cpu"},
    [FP4_NVIDIA_GPU] = {"hopper", "blackwell"},
    [FP4_AMD_GPU] = {"cdna4"},
};

static fp4_status open_card(const fp4_runtime *runtime, fp4_device *device, fp4_error *error) {
    FP4_TRY(runtime->open(device, error));
    if (!device->is_model)
        return FP4_OK;
    fp4_fail(error, FP4_UNSUPPORTED, "only a model of it is here (%s)", device->driver);
    fp4_device_close(device);
    return FP4_UNSUPPORTED;
}

fp4_status fp4_device_open(fp4_processor processor, fp4_device *device, fp4_error *error) {
    if ((unsigned)processor >= FP4_COUNT(targets))
        return fp4_fail(error, FP4_INVALID, "unknown processor %d", (int)processor);
    fp4_error reasons = {""};
    for (const char *const *target = targets[processor]; *target; target++) {
        const fp4_runtime *runtime = fp4_runtime_find(*target);
        fp4_error cause = {"not in this build"};
        fp4_status status = runtime ? open_card(runtime, device, &cause) : FP4_UNSUPPORTED;
        if (status != FP4_UNSUPPORTED)
            return status == FP4_OK ? status : fp4_fail(error, status, "%s", cause.text);
        fp4_fail(&reasons, status, "%s%s%s: %s", reasons.text, *reasons.text ? "; " : "", *target,
                 cause.text);
    }
    return fp4_fail(error, FP4_UNSUPPORTED, "no kernels for this device (%s)", reasons.text);
}

void fp4_device_close(fp4_device *device) {
    if (device->runtime)
        device->runtime->close(device);
}

static int is_of(const fp4_device *device, const char *target) {
    return strcmp(device->runtime->target, target) == 0;
}

/* Both are CUDA's, with one context and one launch. */
const fp4_runtime *fp4_older_runtime(const fp4_device *device) {
    return is_of(device, "blackwell") && !device->is_model ? fp4_runtime_find("hopper") : NULL;
}

int fp4_device_alignment(const fp4_device *device) {
    return is_of(device, "cpu") ? 1 : FP4_ALIGNMENT;
}

int fp4_device_reads_plain(const fp4_device *device) {
    return is_of(device, "cpu") || is_of(device, "blackwell");
}

fp4_status fp4_device_quantize(fp4_device *device, const fp4_quantizer_args *args,
                               fp4_error *error) {
    if (!device->runtime->quantize)
        return fp4_fail(error, FP4_UNSUPPORTED, "%s has no quantizer", device->runtime->target);
    return device->runtime->quantize(device, args, error);
}

fp4_status fp4_device_block_scales(fp4_device *device, const fp4_strided_scales *from, uint8_t *to,
                                   void *stream, fp4_error *error) {
    if (!device->runtime->block_scales)
        return fp4_fail(error, FP4_UNSUPPORTED, "%s cannot make blocked scales",
                        device->runtime->target);
    return device->runtime->block_scales(device, from, to, stream, error);
}

static fp4_layout scale_layout(fp4_format format) {
    return format == FP4_MXFP4 ? FP4_AITER_SCALES : FP4_BLOCKED;
}

static fp4_extent scale_extent(fp4_weights_shape shape, int64_t batches) {
    return (fp4_extent){shape.n, shape.k / fp4_block_size(shape.format), batches};
}

fp4_status fp4_weights_bytes(fp4_weights_shape shape, int64_t *data_bytes, int64_t *scale_bytes,
                             fp4_error *error) {
    if (shape.format != FP4_MXFP4 && shape.format != FP4_NVFP4)
        return fp4_fail(error, FP4_INVALID, "unknown format %d", (int)shape.format);
    FP4_TRY(fp4_shape_validate((fp4_shape){1, shape.n, shape.k, shape.batches}, 64, error));
    *data_bytes = shape.format == FP4_MXFP4 ? shape.batches * shape.n * shape.k / 2 : 0;
    return fp4_layout_bytes(scale_layout(shape.format), scale_extent(shape, shape.batches),
                            scale_bytes, error);
}

/* `extent` is that of one batch. */
static fp4_status shuffle(fp4_device *device, fp4_layout layout, fp4_extent extent, int64_t batches,
                          const uint8_t *from, uint8_t *to, fp4_error *error) {
    int64_t plain = extent.rows * extent.cols, shuffled = 0;
    FP4_TRY(fp4_layout_bytes(layout, extent, &shuffled, error));
    uint8_t *host = malloc((size_t)(plain + shuffled));
    if (!host)
        return fp4_fail(error, FP4_NO_MEMORY, "no memory to convert the weights in");
    const fp4_runtime *runtime = device->runtime;
    fp4_status status = FP4_OK;
    for (int64_t i = 0; i < batches && status == FP4_OK; i++) {
        status = runtime->download(device, host, from + i * plain, plain, error);
        if (status == FP4_OK)
            status = fp4_layout_to(layout, extent, host, 0, host + plain, error);
        if (status == FP4_OK)
            status = runtime->upload(device, to + i * shuffled, host + plain, shuffled, error);
    }
    free(host);
    return status;
}

fp4_status fp4_weights_convert(fp4_device *device, fp4_weights_shape shape, const uint8_t *data,
                               const uint8_t *scales, uint8_t *shuffled_data,
                               uint8_t *shuffled_scales, void *stream, fp4_error *error) {
    int64_t data_bytes = 0, scale_bytes = 0;
    FP4_TRY(fp4_weights_bytes(shape, &data_bytes, &scale_bytes, error));
    if (!scales || !shuffled_scales || (data_bytes && (!data || !shuffled_data)))
        return fp4_fail(error, FP4_INVALID, "a buffer of the weights is missing");
    fp4_device on_stream = *device;
    on_stream.stream = stream;
    if (data_bytes)
        FP4_TRY(shuffle(&on_stream, FP4_AITER_WEIGHT, (fp4_extent){shape.n, shape.k / 2, 1},
                        shape.batches, data, shuffled_data, error));
    return shuffle(&on_stream, scale_layout(shape.format), scale_extent(shape, 1), shape.batches,
                   scales, shuffled_scales, error);
}
