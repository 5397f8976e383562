/* Packing into a device's memory. A slice is packed on the host as a matrix by itself, and its
 * strips and its rows' shifts then go to their places in the whole. */
#include <stdlib.h>

#include "support/sizes.h"
#include "variants/operators.h"

typedef struct staging {
    fp4_device device; /* on the caller's stream */
    uint8_t *host;
    struct part {
        int64_t in_slice, in_whole, bytes;
    } parts[2];
} staging;

static int64_t strips_bytes(const fp4_matrix *slice, int64_t rows) {
    return fp4_packed_bytes(slice->format, rows, slice->cols) -
           fp4_packed_bytes(slice->format, rows, 0);
}

static fp4_status begin(const fp4_device *device, const fp4_matrix *slice, fp4_row_order order,
                        int64_t first_row, int64_t rows, const uint8_t *packed, void *stream,
                        staging *made, fp4_error *error) {
    FP4_TRY(fp4_matrix_validate(slice, error));
    if (!packed)
        return fp4_fail(error, FP4_INVALID, "the packed weights are missing");
    fp4_matrix nothing = {.format = slice->format, .cols = slice->cols};
    FP4_TRY(fp4_pack(&nothing, order, first_row, rows, (uint8_t *)packed, error)); /* its checks */
    if (slice->rows > rows - first_row)
        return fp4_fail(error, FP4_INVALID, "the slice is not within the matrix's rows");
    int64_t strips = strips_bytes(slice, slice->rows);
    int64_t shifts = fp4_packed_bytes(slice->format, slice->rows, 0);
    *made = (staging){*device,
                      malloc((size_t)(strips + shifts + 1)),
                      {{0, strips_bytes(slice, first_row), strips},
                       {strips, strips_bytes(slice, rows) + first_row, shifts}}};
    made->device.stream = stream;
    return made->host ? FP4_OK : fp4_fail(error, FP4_NO_MEMORY, "no memory to pack the weights in");
}

fp4_status fp4_weights_pack(fp4_device *device, const fp4_matrix *slice, fp4_row_order order,
                            int64_t first_row, int64_t rows, uint8_t *packed, void *stream,
                            fp4_error *error) {
    staging job = {0};
    FP4_TRY(begin(device, slice, order, first_row, rows, packed, stream, &job, error));
    fp4_status status = fp4_pack(slice, order, 0, slice->rows, job.host, error);
    if (status != FP4_OK && first_row)
        fp4_fail(error, status, "counting from row %lld, %s", (long long)first_row,
                 error ? error->text : "");
    for (const struct part *part = job.parts; part < job.parts + 2 && status == FP4_OK; part++)
        if (part->bytes)
            status = device->runtime->upload(&job.device, packed + part->in_whole,
                                             job.host + part->in_slice, part->bytes, error);
    free(job.host);
    return status;
}

fp4_status fp4_weights_unpack(fp4_device *device, const fp4_matrix *slice, fp4_row_order order,
                              int64_t first_row, int64_t rows, const uint8_t *packed, uint8_t *data,
                              uint8_t *scales, void *stream, fp4_error *error) {
    fp4_matrix plain = {slice->format, slice->rows, slice->cols, data, scales, {FP4_UNSCALED, 0}};
    staging job = {0};
    FP4_TRY(begin(device, &plain, order, first_row, rows, packed, stream, &job, error));
    fp4_status status = FP4_OK;
    for (const struct part *part = job.parts; part < job.parts + 2 && status == FP4_OK; part++)
        if (part->bytes)
            status = device->runtime->download(&job.device, job.host + part->in_slice,
                                               packed + part->in_whole, part->bytes, error);
    if (status == FP4_OK)
        status = fp4_unpack(&plain, order, 0, plain.rows, job.host, data, scales, error);
    free(job.host);
    return status;
}
