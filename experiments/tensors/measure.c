#include "experiments/tensors/measure.h"

#include <math.h>
#include <stddef.h>

#include "support/parallel.h"
#include "support/sizes.h"

enum { PIECE = 1 << 16 };

void fp4_loss_add(fp4_loss *loss, const fp4_loss *more) {
    loss->squared_errors += more->squared_errors;
    loss->squared_values += more->squared_values;
    loss->largest_error = fmax(loss->largest_error, more->largest_error);
    loss->count += more->count;
    loss->flushed += more->flushed;
    loss->not_finite += more->not_finite;
    loss->changed += more->changed;
}

double fp4_loss_relative(const fp4_loss *loss) {
    return loss->squared_errors > 0 ? sqrt(loss->squared_errors / loss->squared_values) : 0;
}

static fp4_floats piece_of(const fp4_floats *floats, int64_t first, int64_t count) {
    const uint8_t *values = floats->values;
    return (fp4_floats){floats->type, 1, count, values + first * fp4_dtype_size(floats->type)};
}

/* Leading dimensions may be merged into rows on one side, and sizes of 1 do not count. */
static int shapes_agree(const fp4_array *a, const fp4_array *b) {
    fp4_array both[2] = {*a, *b};
    for (int side = 0; side < 2; side++) {
        int kept = 0;
        for (int i = 0; i < both[side].rank; i++)
            if (both[side].shape[i] != 1)
                both[side].shape[kept++] = both[side].shape[i];
        both[side].rank = kept;
    }
    int agree = fp4_array_count(a) == fp4_array_count(b) &&
                fp4_array_cols(&both[0]) == fp4_array_cols(&both[1]);
    for (int i = 0; i < both[0].rank && both[0].rank == both[1].rank; i++)
        agree &= both[0].shape[i] == both[1].shape[i];
    return agree;
}

static fp4_status check_shapes(const fp4_tensor *expected, const fp4_tensor *got,
                               fp4_error *error) {
    if (shapes_agree(&expected->stored, &got->stored))
        return FP4_OK;
    return fp4_fail(error, FP4_INVALID, "%s: its shape is %s, but %s has %s", got->name,
                    fp4_array_shape_text(&got->stored).text, expected->name,
                    fp4_array_shape_text(&expected->stored).text);
}

static fp4_status read_piece(const fp4_tensor *tensor, int64_t first, int64_t count, float *buffer,
                             fp4_floats *piece, fp4_error *error) {
    if (!tensor->quantized) {
        *piece = piece_of(&tensor->floats, first, count);
        return FP4_OK;
    }
    *piece = (fp4_floats){FP4_F32, 1, count, buffer};
    return fp4_tensor_dequantize(tensor, first, count, FP4_F32, buffer, 1, error);
}

static void widen_piece(const fp4_tensor *tensor, int64_t first, int64_t count, float *buffer) {
    fp4_floats piece;
    /* It cannot fail on what was loaded or quantized. */
    (void)read_piece(tensor, first, count, buffer, &piece, NULL);
    for (int64_t i = 0; !tensor->quantized && i < count; i++)
        buffer[i] = fp4_load(piece.type, piece.values, i);
}

static fp4_loss measure_piece(const float *before, const float *after, int64_t count) {
    fp4_loss loss = {0};
    for (int64_t i = 0; i < count; i++) {
        double value = before[i];
        loss.changed += after[i] != value && !(isnan(after[i]) && isnan(value));
        double error = fabs(after[i] - value);
        if (!isfinite(error)) {
            loss.not_finite++;
            continue;
        }
        loss.squared_errors += error * error;
        loss.squared_values += value * value;
        loss.largest_error = error > loss.largest_error ? error : loss.largest_error;
        loss.flushed += (after[i] == 0) & (value != 0);
    }
    loss.count = count - loss.not_finite;
    return loss;
}

typedef struct loss_job {
    const fp4_tensor *before, *after;
    float *buffers;   /* two pieces for each worker */
    fp4_loss *pieces; /* added up in order afterwards */
} loss_job;

static void measure_pieces(void *context, int64_t first, int64_t end, int worker) {
    const loss_job *job = context;
    float *before = job->buffers + (int64_t)worker * 2 * PIECE, *after = before + PIECE;
    for (int64_t piece = first; piece < end; piece++) {
        int64_t count = fp4_min(PIECE, fp4_array_count(&job->before->stored) - piece * PIECE);
        widen_piece(job->before, piece * PIECE, count, before);
        widen_piece(job->after, piece * PIECE, count, after);
        job->pieces[piece] = measure_piece(before, after, count);
    }
}

fp4_status fp4_tensors_loss(const fp4_tensor *before, const fp4_tensor *after, int threads,
                            fp4_loss *loss, fp4_error *error) {
    FP4_TRY(check_shapes(before, after, error));
    fp4_pool pool = {0};
    int64_t pieces = fp4_divide_up(fp4_array_count(&before->stored), PIECE);
    threads = fp4_thread_count(threads);
    loss_job job = {before, after, fp4_pool_alloc(&pool, threads, sizeof(float[2][PIECE]), error),
                    fp4_pool_alloc(&pool, pieces, sizeof(fp4_loss), error)};
    fp4_status status = job.buffers && job.pieces ? FP4_OK : FP4_NO_MEMORY;
    *loss = (fp4_loss){0};
    if (status == FP4_OK) {
        fp4_parallel_for(pieces, 1, threads, measure_pieces, &job);
        for (int64_t i = 0; i < pieces; i++)
            fp4_loss_add(loss, &job.pieces[i]);
    }
    fp4_pool_free(&pool);
    return status;
}

fp4_status fp4_tensor_loss(const fp4_tensor *tensor, int threads, fp4_loss *loss,
                           fp4_error *error) {
    fp4_tensor before = *tensor;
    before.quantized = 0;
    return fp4_tensors_loss(&before, tensor, threads, loss, error);
}

static int is_untyped(const fp4_tensor *tensor) {
    return !tensor->quantized && tensor->stored.element == FP4_ELEMENT_BITS16;
}

fp4_dtype fp4_tensor_settle_type(fp4_tensor *result, fp4_dtype meant) {
    if (result->quantized)
        return FP4_F32;
    if (is_untyped(result) && fp4_dtype_size(meant) == 2)
        result->floats.type = meant;
    if (result->floats.type == FP4_F32 && fp4_floats_fit(&result->floats, meant))
        return meant;
    return result->floats.type;
}

static int could_be(const fp4_tensor *tensor, fp4_dtype type) {
    return !tensor->quantized && (is_untyped(tensor) || fp4_floats_fit(&tensor->floats, type));
}

/* A file that states a 16-bit type decides. Failing that, the values may tell. */
static fp4_dtype guess_type(const fp4_tensor *expected, const fp4_tensor *got) {
    const fp4_tensor *both[] = {got, expected};
    for (int i = 0; i < 2; i++)
        if (!both[i]->quantized && both[i]->stored.element <= FP4_ELEMENT_F16)
            return both[i]->floats.type;
    for (int type = FP4_BF16; type <= FP4_F16; type++)
        if (could_be(expected, (fp4_dtype)type) && could_be(got, (fp4_dtype)type))
            return (fp4_dtype)type;
    return FP4_F32;
}

static fp4_status compare_values(fp4_pool *pool, const fp4_tensor *expected, const fp4_tensor *got,
                                 fp4_comparison *comparison, fp4_error *error) {
    float *buffers = fp4_pool_alloc(pool, 2 * PIECE, sizeof *buffers, error);
    if (!buffers)
        return FP4_NO_MEMORY;
    int64_t total = fp4_array_count(&got->stored);
    for (int64_t first = 0; first < total; first += PIECE) {
        fp4_floats pieces[2];
        int64_t count = fp4_min(PIECE, total - first);
        FP4_TRY(read_piece(expected, first, count, buffers, &pieces[0], error));
        FP4_TRY(read_piece(got, first, count, buffers + PIECE, &pieces[1], error));
        fp4_comparison_add(comparison, &pieces[0], &pieces[1]);
    }
    return FP4_OK;
}

fp4_status fp4_tensors_compare(fp4_tensor *expected, fp4_tensor *got, const fp4_dtype *out_type,
                               fp4_tensor_comparison *result, fp4_error *error) {
    *result = (fp4_tensor_comparison){0};
    const fp4_array *shape = &expected->stored;
    FP4_TRY(check_shapes(expected, got, error));
    fp4_dtype meant = out_type ? *out_type : guess_type(expected, got);
    fp4_dtype types[] = {fp4_tensor_settle_type(expected, meant),
                         fp4_tensor_settle_type(got, meant)};
    fp4_dtype coarser = types[0] < types[1] ? types[0] : types[1];
    FP4_TRY(fp4_comparison_begin(&result->values, fp4_array_rows(shape), fp4_array_cols(shape),
                                 coarser, error));
    result->has_codes =
        expected->quantized && got->quantized && expected->matrix.format == got->matrix.format;
    if (result->has_codes)
        result->codes = fp4_compare_codes(&expected->matrix, &got->matrix);
    fp4_pool pool = {0};
    fp4_status status = compare_values(&pool, expected, got, &result->values, error);
    fp4_pool_free(&pool);
    return status;
}
