/* Trying `block_scales` on one array of scales, laid out with several patterns of strides. */
#include <inttypes.h>
#include <stddef.h>

#include "experiments/harness/data/random.h"
#include "experiments/studies/quantizers/trial.h"
#include "support/sizes.h"

enum { AXES = 6, BATCH_AXIS = 5 };

typedef struct pattern {
    const char *name;
    int order[AXES];  /* from the axis with the smallest stride */
    int gap;          /* unused bytes after each axis */
    int is_reversed;  /* every stride is negative */
    int is_broadcast; /* all batches are one, with a stride of 0 */
} pattern;

static const pattern patterns[] = {
    {.name = "c-order", .order = {5, 4, 3, 2, 1, 0}},
    {.name = "blocked-view", .order = {3, 1, 0, 4, 2, 5}},
    {.name = "gaps", .order = {0, 1, 2, 3, 4, 5}, .gap = 1},
    {.name = "reversed", .order = {3, 4, 0, 1, 2, 5}, .is_reversed = 1},
    {.name = "broadcast", .order = {3, 1, 0, 4, 2, 5}, .is_broadcast = 1}};

typedef struct view {
    fp4_strided_scales scales; /* without the start */
    int64_t origin, bytes;
} view;

static view lay_out(const pattern *how, fp4_extent extent) {
    const int64_t sizes[AXES] = {
        32, 4, fp4_divide_up(extent.rows, 128), 4, fp4_divide_up(extent.cols, 4), extent.batches};
    view made = {.scales.extent = extent, .bytes = 1 + how->gap};
    for (int i = 0; i < AXES; i++) {
        int axis = how->order[i];
        if (axis == BATCH_AXIS && how->is_broadcast)
            continue;
        made.scales.strides[axis] = how->is_reversed ? -made.bytes : made.bytes;
        made.bytes = made.bytes * sizes[axis] + how->gap;
    }
    made.origin = how->is_reversed ? made.bytes - 1 : 0;
    return made;
}

/* No byte is 0, so that padding which was copied shows. */
static void fill_view(const view *from, uint8_t *memory, uint8_t *plain) {
    fp4_random random = {(uint64_t)from->bytes};
    for (int64_t i = 0; i < from->bytes; i++)
        memory[i] = (uint8_t)(1 + fp4_random_below(&random, 255));
    const int64_t *strides = from->scales.strides;
    fp4_extent extent = from->scales.extent;
    for (int64_t r = 0; r < extent.rows; r++)
        for (int64_t c = 0; c < extent.cols; c++)
            for (int64_t l = 0; l < extent.batches; l++)
                *plain++ = memory[from->origin + r % 32 * strides[0] + r / 32 % 4 * strides[1] +
                                  r / 128 * strides[2] + c % 4 * strides[3] + c / 4 * strides[4] +
                                  l * strides[5]];
}

static fp4_status call(fp4_trial *trial, const void *context, int set, fp4_error *error) {
    const view *from = context;
    fp4_device *device = trial->arena.device;
    fp4_strided_scales scales = from->scales;
    scales.start = (const uint8_t *)fp4_buffer_at(&trial->view, set) + from->origin;
    return device->runtime->block_scales(device, &scales, fp4_buffer_at(&trial->scales, set),
                                         device->stream, error);
}

static fp4_status run_and_judge(fp4_trial *trial, const view *from, const uint8_t *right,
                                fp4_quantizer_row *row, fp4_error *error) {
    const uint8_t *got = NULL;
    FP4_TRY(trial->is_timed ? fp4_trial_time(trial, call, from, row, error)
                            : call(trial, from, 0, error));
    FP4_TRY(fp4_trial_fetch(trial, &trial->scales, &got, error));
    int64_t at = fp4_first_difference(got, right, trial->scales.bytes);
    return at < 0 ? FP4_OK
                  : fp4_fail(error, FP4_INVALID, "byte %" PRId64 " is 0x%02X, not 0x%02X", at,
                             got[at], right[at]);
}

static fp4_status try_pattern(fp4_trial *trial, const pattern *how, fp4_extent extent,
                              fp4_error *error) {
    view from = lay_out(how, extent);
    int64_t count = extent.rows * extent.cols * extent.batches, bytes = 0;
    FP4_TRY(fp4_layout_bytes(FP4_BLOCKED, extent, &bytes, error));
    uint8_t *memory = fp4_pool_alloc(&trial->pool, from.bytes, 1, error);
    uint8_t *plain = fp4_pool_alloc(&trial->pool, count, 1, error);
    uint8_t *right = fp4_pool_alloc(&trial->pool, bytes, 1, error);
    if (!memory || !plain || !right)
        return FP4_NO_MEMORY;
    fill_view(&from, memory, plain);
    FP4_TRY(fp4_layout_to(FP4_BLOCKED, extent, plain, 0, right, error));
    FP4_TRY(fp4_trial_upload(trial, &trial->view, "the strided scales", memory, from.bytes, error));
    FP4_TRY(fp4_trial_prepare(trial, &trial->scales, "the blocked scales", bytes, error));

    fp4_quantizer_row *row = fp4_trial_row(trial, "block_scales", "", how->name);
    row->bytes = trial->is_timed ? (uint64_t)(count + bytes) : 0;
    fp4_status status = run_and_judge(trial, &from, right, row, error);
    if (status != FP4_OK)
        fp4_fail(error, status, "%" PRId64 "x%" PRId64 "x%" PRId64 " scales: %s", extent.rows,
                 extent.cols, extent.batches, error->text);
    return fp4_trial_count(row, status, error);
}

fp4_status fp4_try_strides(fp4_trial *trial, fp4_extent extent, fp4_error *error) {
    enum { TIMED_PATTERNS = 2 }; /* the two that users have */
    trial->poison = FP4_SECOND_POISON;
    for (int i = 0; i < (trial->is_timed ? TIMED_PATTERNS : FP4_COUNT(patterns)); i++)
        FP4_TRY(try_pattern(trial, &patterns[i], extent, error));
    return FP4_OK;
}
