/* A whole layer: f64 values with a proven error settle nearly every rounding, and the definition
 * does the rest. */
#include "reference/float_mode.h"
#include "reference/linear_sums.h"
#include "reference/moe/batches.h"
#include "reference/moe/estimates.h"
#include "support/parallel.h"

typedef struct layer_job {
    const fp4_moe *moe;
    uint16_t *hidden;
    fp4_estimate *sums; /* [T, H] */
    void *y;
} layer_job;

static void find_hidden(const fp4_expert_batch *batch, int64_t row, uint16_t *hidden) {
    const fp4_moe *moe = batch->moe;
    const fp4_estimate *first = batch->outputs + row * batch->first.b.rows;
    for (int64_t col = 0; col < fp4_moe_width(moe); col++) {
        fp4_gate_rows rows = fp4_moe_gate_rows(moe, col);
        uint32_t bits = fp4_estimate_settle(
            FP4_BF16, fp4_estimate_activation(moe, first[rows.gate], first[rows.up]));
        hidden[col] = bits != FP4_UNSETTLED ? (uint16_t)bits
                                            : fp4_moe_hidden_at(moe, batch->pairs[row] / moe->top,
                                                                batch->expert, col);
    }
}

static fp4_status run_batch(void *context, const fp4_expert_batch *batch, fp4_error *error) {
    const layer_job *job = context;
    const fp4_moe *moe = job->moe;
    int64_t width = fp4_moe_width(moe), cols = moe->x.cols;
    FP4_TRY(fp4_linear_estimates(&batch->first, batch->outputs, batch->threads, error));
    for (int64_t row = 0; row < batch->count; row++) {
        uint16_t *hidden = batch->hidden + row * width;
        find_hidden(batch, row, hidden);
        memcpy(job->hidden + batch->pairs[row] * width, hidden, (size_t)width * sizeof *hidden);
    }
    FP4_TRY(fp4_linear_estimates(&batch->second, batch->outputs, batch->threads, error));
    for (int64_t row = 0; row < batch->count; row++) {
        int64_t token = fp4_batch_lock(batch, row);
        for (int64_t col = 0; col < cols; col++)
            fp4_estimate_add(&job->sums[token * cols + col], moe->weights[batch->pairs[row]],
                             batch->outputs[row * cols + col]);
        fp4_batch_unlock(batch, token);
    }
    return FP4_OK;
}

static void round_tokens(void *context, int64_t first, int64_t end, int worker) {
    (void)worker;
    const layer_job *job = context;
    const fp4_moe *moe = job->moe;
    for (int64_t token = first; token < end; token++) {
        const uint16_t *hidden = job->hidden + token * moe->top * fp4_moe_width(moe);
        for (int64_t col = 0, i = token * moe->x.cols; col < moe->x.cols; col++, i++) {
            fp4_estimate sum = job->sums[i]; /* an Inf hides whether a weight of Inf met a 0 */
            uint32_t bits =
                isfinite(sum.value) ? fp4_estimate_settle(moe->out_type, sum) : FP4_UNSETTLED;
            if (bits == FP4_UNSETTLED)
                bits = fp4_encode(fp4_dtype_encoding(moe->out_type),
                                  isnan(sum.value) ? NAN : fp4_moe_at(moe, hidden, token, col));
            fp4_store_bits(moe->out_type, job->y, i, bits);
        }
    }
}

fp4_status fp4_moe_layer(const fp4_moe *moe, void *y, uint16_t *hidden, int threads,
                         fp4_error *error) {
    FP4_DEFAULT_FLOAT_MODE;
    FP4_TRY(fp4_moe_validate(moe, error));
    int64_t tokens = moe->x.rows, hidden_count = tokens * moe->top * fp4_moe_width(moe);
    fp4_pool pool = {0};
    layer_job job = {moe, hidden, .y = y};
    if (hidden)
        memset(hidden, 0, (size_t)hidden_count * sizeof *hidden);
    else
        job.hidden = fp4_pool_alloc(&pool, hidden_count, sizeof *hidden, error);
    job.sums = fp4_pool_alloc(&pool, tokens * moe->x.cols, sizeof *job.sums, error);
    fp4_status status = job.hidden && job.sums
                            ? fp4_for_each_batch(moe, threads, run_batch, &job, error)
                            : FP4_NO_MEMORY;
    if (status == FP4_OK)
        fp4_parallel_for(tokens, 1 + (1 << 15) / moe->x.cols, threads, round_tokens, &job);
    fp4_pool_free(&pool);
    return status;
}
