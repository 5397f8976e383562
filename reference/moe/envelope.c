#include "reference/moe/envelope.h"

#include "reference/linear_sums.h"
#include "reference/moe/batches.h"

/* The envelope is several times as wide as any honest kernel's error, so few of the flips that it
 * allows happen. A token's budget has its costliest flip, and this share of all. */
#define SHARE_OF_FLIPS (1.0 / 16)

/* One output: its value, the second stage's radius, and sums over what each flip would add. */
typedef struct reach {
    double value, radius;
    double flips[3]; /* by fp4_terms */
} reach;

typedef struct survey {
    const uint16_t *hidden;
    const fp4_moe_leeway *leeway;
    reach *outputs;
} survey;

static fp4_range clamp(fp4_range x, double low, double high) {
    if (isnan(x.low))
        return x;
    return (fp4_range){fmin(fmax(x.low, low), high), fmin(fmax(x.high, low), high)};
}

static fp4_range honest_hidden(const fp4_moe *moe, fp4_range gate, fp4_range up) {
    if (moe->activation == FP4_RELU2) {
        up = clamp(up, 0, INFINITY);
        return (fp4_range){up.low * up.low * (1 - 0x1p-23), up.high * up.high * (1 + 0x1p-23)};
    }
    gate = clamp(gate, -INFINITY, fp4_moe_limit(moe));
    up = clamp(up, -fp4_moe_limit(moe), fp4_moe_limit(moe));
    if (moe->activation == FP4_GPT_OSS) {
        double alpha = FP4_GPT_OSS_ALPHA, slack = 0x1p-23 * (fabs(up.low) + 1);
        gate = (fp4_range){gate.low * alpha, gate.high * alpha};
        up = (fp4_range){(up.low + 1 - slack) / alpha, (up.high + 1 + slack) / alpha};
    }
    return fp4_honest_gate(gate, up);
}

/* How far each h of a row can move, and which way. */
static void find_flips(const survey *job, const fp4_expert_batch *batch, int64_t row,
                       float *flips) {
    const fp4_moe *moe = batch->moe;
    const fp4_estimate *first = batch->outputs + row * batch->first.b.rows;
    int64_t width = fp4_moe_width(moe), start = batch->pairs[row] * width;
    for (int64_t col = 0; col < width; col++) {
        fp4_gate_rows rows = fp4_moe_gate_rows(moe, col);
        fp4_range range = honest_hidden(moe, fp4_range_around(first[rows.gate]),
                                        fp4_range_around(first[rows.up]));
        float exact = fp4_bf16_value(job->hidden[start + col]);
        float down = fp4_round_and_move(FP4_BF16, range.low, 0) - exact;
        float up = fp4_round_and_move(FP4_BF16, range.high, 0) - exact;
        float flip = up > -down ? up : down;
        flips[col] = isfinite(flip) ? flip : 0;
        job->leeway->can_flip[start + col] = flip != 0;
        batch->hidden[row * width + col] = job->hidden[start + col];
    }
}

typedef struct spreading {
    const survey *job;
    const fp4_expert_batch *batch;
    fp4_floats flips;
} spreading;

static void spread_patch(void *context, const fp4_patch *patch) {
    const spreading *spread = context;
    const fp4_expert_batch *batch = spread->batch;
    const fp4_linear *second = &batch->second;
    for (fp4_terms terms = FP4_PRODUCTS; terms <= FP4_MAGNITUDES; terms++)
        fp4_patch_sum(patch, (fp4_row_source){.floats = &spread->flips},
                      (fp4_row_source){.matrix = &second->b}, terms, patch->planes[terms]);
    double factor = fp4_linear_factor(second, 0).value, top = (double)batch->moe->top;
    for (int64_t r = 0, row = patch->row; r < patch->rows; r++, row++) {
        double weight = batch->moe->weights[batch->pairs[row]], gain = weight * factor;
        int64_t token = fp4_batch_lock(batch, row);
        for (int64_t c = 0, col = patch->col; c < patch->cols; c++, col++) {
            fp4_estimate term = batch->outputs[row * second->b.rows + col];
            reach *output = &spread->job->outputs[token * second->b.rows + col];
            output->value += weight * term.value;
            output->radius +=
                fabs(weight) * (term.error + (top + 2) * 0x1p-24 * fabs(term.value)) + 0x1p-149;
            output->flips[FP4_PRODUCTS] += gain * patch->planes[FP4_PRODUCTS][r][c];
            output->flips[FP4_SQUARES] += gain * gain * patch->planes[FP4_SQUARES][r][c];
            output->flips[FP4_MAGNITUDES] += fabs(gain) * patch->planes[FP4_MAGNITUDES][r][c];
        }
        fp4_batch_unlock(batch, token);
    }
}

/* The sum of the squares in each column. Blocks of NaN are left out, as their outputs are. */
static void weigh_columns(const fp4_matrix *matrix, double *restrict squares) {
    enum { RUN = 16 };
    for (int64_t row = 0; row < matrix->rows; row++) {
        for (int64_t first = 0; first < matrix->cols; first += FP4_STRETCH) {
            int64_t count = fp4_min(FP4_STRETCH, matrix->cols - first);
            double values[FP4_STRETCH];
            fp4_row_source_values((fp4_row_source){.matrix = matrix}, row, first, count, values);
            for (int64_t k = 0; k < count; k += RUN)
                if (!isnan(values[k]))
                    for (int i = 0; i < RUN; i++)
                        squares[first + k + i] += values[k + i] * values[k + i];
        }
    }
}

static void budget_costliest_flips(const survey *job, const fp4_expert_batch *batch,
                                   const float *flips, double *squares) {
    int64_t width = fp4_moe_width(batch->moe);
    double factor = fp4_linear_factor(&batch->second, 0).value;
    weigh_columns(&batch->second.b, squares);
    for (int64_t row = 0; row < batch->count; row++, flips += width) {
        double gain = batch->moe->weights[batch->pairs[row]] * factor, most = 0;
        for (int64_t col = 0; col < width; col++) {
            double cost = (double)flips[col] * flips[col] * squares[col];
            most = cost > most ? cost : most;
        }
        int64_t token = fp4_batch_lock(batch, row);
        job->leeway->budgets[token] = fmax(job->leeway->budgets[token], gain * gain * most);
        fp4_batch_unlock(batch, token);
    }
}

static fp4_status survey_batch(void *context, const fp4_expert_batch *batch, fp4_error *error) {
    const survey *job = context;
    int64_t width = fp4_moe_width(batch->moe);
    float *flips = fp4_pool_alloc(batch->scratch, batch->count * width, sizeof *flips, error);
    double *squares = fp4_pool_alloc(batch->scratch, width, sizeof *squares, error);
    if (!flips || !squares)
        return FP4_NO_MEMORY;
    FP4_TRY(fp4_linear_radii(&batch->first, batch->outputs, batch->threads, error));
    for (int64_t row = 0; row < batch->count; row++)
        find_flips(job, batch, row, flips + row * width);
    budget_costliest_flips(job, batch, flips, squares);
    FP4_TRY(fp4_linear_radii(&batch->second, batch->outputs, batch->threads, error));
    spreading spread = {job, batch, {FP4_F32, batch->count, width, flips}};
    return fp4_for_each_patch(&(fp4_patching){batch->count, batch->moe->x.cols, width, 3,
                                              batch->threads, NULL, spread_patch, &spread},
                              error);
}

/* Flips mostly cancel, and twice their norm covers any four. On constant data they all happen or
 * none does, and their sum outgrows the norm. Returns the output's share of the budget. */
static double finish_output(const reach *output, const fp4_envelope *envelope, int64_t index) {
    double together = fabs(output->flips[FP4_PRODUCTS]), squares = output->flips[FP4_SQUARES];
    double flips = fmin(output->flips[FP4_MAGNITUDES], fmax(2 * sqrt(squares), together));
    int is_finite = isfinite(output->value);
    fp4_estimate allowed = {output->value, is_finite ? output->radius + flips : 0};
    fp4_envelope_set(envelope, index, output->value, fp4_range_around(allowed));
    double in_step = together * together > 15 * squares ? together * together : 0;
    return is_finite ? output->radius * output->radius + SHARE_OF_FLIPS * squares + in_step : 0;
}

fp4_status fp4_moe_envelope(const fp4_moe *moe, const uint16_t *hidden,
                            const fp4_envelope *envelope, const fp4_moe_leeway *leeway, int threads,
                            fp4_error *error) {
    fp4_pool pool = {0};
    int64_t outputs = moe->x.rows * moe->x.cols;
    survey job = {hidden, leeway, fp4_pool_alloc(&pool, outputs, sizeof(reach), error)};
    fp4_status status =
        job.outputs ? fp4_for_each_batch(moe, threads, survey_batch, &job, error) : FP4_NO_MEMORY;
    for (int64_t i = 0; status == FP4_OK && i < outputs; i++) {
        leeway->values[i] = job.outputs[i].value;
        leeway->budgets[i / moe->x.cols] += finish_output(&job.outputs[i], envelope, i);
    }
    fp4_pool_free(&pool);
    return status;
}
