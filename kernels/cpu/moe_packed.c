/* The proven errors settle nearly every rounding. For the rest, a few strips are unpacked into a
 * small layer of their own, to which the definition is applied. */
#include "kernels/cpu/cpu.h"
#include "kernels/cpu/packed_steps.h"
#include "kernels/cpu/panels.h"
#include "kernels/moe_operands.h"
#include "kernels/packed_bits.h"
#include "reference/moe/estimates.h"
#include "support/sizes.h"

enum { DETAIL_ISA };

/* A pair is `token * top + slot`, and a batch is up to a tile's rows of one expert's pairs. */
typedef struct call {
    const fp4_moe_args *args;
    fp4_moe moe;
    fp4_isa isa;
    int64_t batches, tile_cols, scratch_bytes;

    /* The workspace. */
    char *scratch;      /* for each thread */
    fp4_estimate *sums; /* [T, H] */
    int64_t *ends;      /* for sorting: one for each expert, and one more */
    int64_t *pairs;     /* sorted by expert */
    int64_t *starts;    /* in `pairs`, of each batch and of the end */
    int32_t *ids;
    float *weights;
    uint16_t *hidden; /* [T, top, I] */
} call;

/* Takes `bytes` from a workspace, which may be NULL for the count alone. */
static void *take(char *workspace, int64_t *used, int64_t bytes) {
    *used += bytes;
    return workspace ? workspace + *used - bytes : NULL;
}

static int64_t lay_out(const fp4_plan *plan, char *workspace, call *job) {
    fp4_shape shape = plan->task.shape;
    int64_t top = fp4_plan_option(plan, "top"), pairs = shape.m * top, used = 0;
    job->scratch_bytes = fp4_panel_scratch_bytes(fp4_max(shape.k, top * shape.n));
    job->scratch = take(workspace, &used, plan->device->units * job->scratch_bytes);
    job->sums = take(workspace, &used, shape.m * shape.k * (int64_t)sizeof *job->sums);
    job->ends = take(workspace, &used, (shape.l + 1) * (int64_t)sizeof *job->ends);
    job->pairs = take(workspace, &used, pairs * (int64_t)sizeof *job->pairs);
    job->starts = take(workspace, &used, (pairs + 1) * (int64_t)sizeof *job->starts);
    job->ids = take(workspace, &used, pairs * (int64_t)sizeof *job->ids);
    job->weights = take(workspace, &used, pairs * (int64_t)sizeof *job->weights);
    job->hidden = take(workspace, &used, pairs * shape.n * (int64_t)sizeof *job->hidden);
    return used;
}

fp4_status fp4_cpu_plan_moe_packed(fp4_plan *plan, fp4_config *config, fp4_error *error) {
    fp4_isa isa = FP4_PORTABLE;
    FP4_TRY(fp4_cpu_choose_isa(plan, config, &isa, error));
    plan->details[DETAIL_ISA] = isa;
    plan->workspace_bytes = lay_out(plan, NULL, &(call){0});
    return FP4_OK;
}

static void sort_pairs(call *job) {
    int64_t count = job->moe.x.rows * job->moe.top, next = 0;
    memset(job->ends, 0, (size_t)(job->moe.experts + 1) * sizeof *job->ends);
    for (int64_t pair = 0; pair < count; pair++)
        job->ends[job->ids[pair] + 1]++;
    for (int64_t expert = 0; expert < job->moe.experts; expert++) {
        job->ends[expert] = next;
        for (int64_t i = 0; i < job->ends[expert + 1]; i += FP4_PANEL_TILE_ROWS)
            job->starts[job->batches++] = next + i;
        next += job->ends[expert + 1];
    }
    job->starts[job->batches] = next;
    for (int64_t pair = 0; pair < count; pair++)
        if (job->ids[pair] >= 0)
            job->pairs[job->ends[job->ids[pair]]++] = pair;
}

/* One product of one batch. */
typedef struct product {
    const fp4_experts *stack;
    const int64_t *pairs;
    int64_t expert, rows; /* of the expert's matrix */
    fp4_panel_tile *tile;
} product;

static product multiply(const call *job, int is_first, int64_t batch, int64_t col, int worker) {
    const fp4_moe *moe = &job->moe;
    product made = {.stack = is_first ? &moe->gate_up : &moe->down,
                    .pairs = job->pairs + job->starts[batch],
                    .tile = (void *)(job->scratch + worker * job->scratch_bytes)};
    const fp4_matrix *b = &made.stack->matrix;
    made.expert = job->ids[*made.pairs];
    made.rows = fp4_expert_rows(moe, made.stack);
    fp4_panel_tile *tile = made.tile;
    tile->b = (fp4_packed_matrix){b->format, b->rows, b->cols, b->data};
    tile->rows = job->starts[batch + 1] - job->starts[batch];
    tile->first_col = made.expert * made.rows + col;
    tile->cols = fp4_min(job->tile_cols, made.rows - col);
    for (int64_t row = 0; row < tile->rows; row++)
        tile->a[row] = is_first ? job->args->base.a_bf16 + made.pairs[row] / moe->top * b->cols
                                : job->hidden + made.pairs[row] * b->cols;
    fp4_panel_tile_sum(job->isa, tile);
    return made;
}

/* Also gives the strip's biases as bf16, in the packed order. */
static fp4_strip_epilogue epilogue_of(const call *job, const product *of, int64_t at,
                                      uint16_t *biases) {
    const fp4_moe *moe = &job->moe;
    const uint16_t *bias = of->stack->bias.values;
    int has_halves = of->stack == &moe->gate_up && fp4_moe_is_gated(moe) && !moe->interleaved;
    fp4_row_order order = {has_halves ? of->rows : 0};
    fp4_tensor_scale scales[2];
    for (int odd = 0; odd < 2; odd++)
        scales[odd] = fp4_expert_scale(moe, of->stack, of->expert, fp4_plain_row(order, odd));
    fp4_strip_epilogue strip = fp4_strip_epilogue_of(of->tile, at, scales);
    for (int i = 0; i < FP4_STRIP_ROWS; i++) {
        biases[i] = bias ? bias[fp4_plain_row(order, of->tile->first_col + at + i)] : 0;
        strip.biases[i] = fp4_bf16_value(biases[i]);
    }
    return strip;
}

/* A layer whose one expert has only this strip. */
static fp4_moe unpack_first(const call *job, const product *of, int64_t at,
                            const uint16_t *biases) {
    fp4_moe small = job->moe;
    small.experts = 1;
    small.interleaved = fp4_moe_is_gated(&small);
    small.gate_up.matrix = fp4_unpack_strip(of->tile, of->tile->first_col + at, 0, 1);
    small.gate_up.matrix.tensor_scale = of->stack->matrix.tensor_scale;
    small.gate_up.bias = (fp4_floats){FP4_BF16, 1, FP4_STRIP_ROWS, biases};
    if (small.gate_up.scales)
        small.gate_up.scales += of->expert * small.gate_up.bands;
    return small;
}

static void activate_strip(const call *job, const product *of, int64_t at) {
    const fp4_moe *moe = &job->moe;
    int64_t sides = 1 + fp4_moe_is_gated(moe), col = (of->tile->first_col + at) % of->rows / sides;
    uint16_t biases[FP4_STRIP_ROWS];
    fp4_strip_epilogue strip = epilogue_of(job, of, at, biases);
    fp4_moe small = {0};
    for (int64_t row = 0; row < of->tile->rows; row++) {
        double values[FP4_STRIP_ROWS], errors[FP4_STRIP_ROWS];
        fp4_strip_estimate(&strip, row, values, errors);
        for (int64_t gate = 0, up = sides - 1; up < FP4_STRIP_ROWS; gate += sides, up += sides) {
            fp4_estimate h =
                fp4_estimate_activation(moe, (fp4_estimate){values[gate], errors[gate]},
                                        (fp4_estimate){values[up], errors[up]});
            uint32_t bits = fp4_estimate_settle(FP4_BF16, h);
            if (bits == FP4_UNSETTLED && !small.experts)
                small = unpack_first(job, of, at, biases);
            if (bits == FP4_UNSETTLED)
                bits = fp4_moe_hidden_at(&small, of->pairs[row] / moe->top, 0, gate / sides);
            job->hidden[of->pairs[row] * fp4_moe_width(moe) + col + gate / sides] = (uint16_t)bits;
        }
    }
}

static void find_hidden(const void *parameters, int64_t block, int worker) {
    const call *job = parameters;
    product first =
        multiply(job, 1, block % job->batches, block / job->batches * job->tile_cols, worker);
    for (int64_t at = 0; at < first.tile->cols; at += FP4_STRIP_ROWS)
        activate_strip(job, &first, at);
}

/* One output, from a layer that has one token, and for each of its slots an expert of one strip. */
static float define_output(const call *job, fp4_panel_tile *tile, int64_t token, int64_t col) {
    const fp4_moe *moe = &job->moe;
    const uint16_t *bias = moe->down.bias.values;
    int32_t ids[FP4_MAX_TOP];
    float scales[FP4_MAX_TOP];
    uint16_t biases[FP4_MAX_TOP][FP4_STRIP_ROWS];
    fp4_moe small = *moe;
    for (int slot = 0; slot < moe->top; slot++) {
        int64_t expert = job->ids[token * moe->top + slot], row = expert * moe->x.cols + col;
        ids[slot] = expert < 0 ? -1 : slot;
        if (expert < 0)
            continue;
        small.down.matrix = fp4_unpack_strip(tile, row - col % FP4_STRIP_ROWS, slot, moe->top);
        scales[slot] = fp4_expert_scale(moe, &moe->down, expert, 0).value;
        biases[slot][col % FP4_STRIP_ROWS] = bias ? bias[row] : 0;
    }
    small.experts = moe->top;
    small.ids = ids;
    small.weights = job->weights + token * moe->top;
    small.down.matrix.tensor_scale = moe->down.matrix.tensor_scale;
    small.down.scales = scales;
    small.down.bias = (fp4_floats){FP4_BF16, moe->top, FP4_STRIP_ROWS, biases};
    return fp4_moe_at(&small, job->hidden + token * moe->top * fp4_moe_width(moe), 0,
                      col % FP4_STRIP_ROWS);
}

static void add_strip(const call *job, const product *of, int64_t first_col, int64_t at) {
    uint16_t biases[FP4_STRIP_ROWS];
    fp4_strip_epilogue strip = epilogue_of(job, of, at, biases);
    for (int64_t row = 0; row < of->tile->rows; row++) {
        double values[FP4_STRIP_ROWS], errors[FP4_STRIP_ROWS];
        int64_t pair = of->pairs[row];
        fp4_estimate *sums = job->sums + pair / job->moe.top * of->rows + first_col + at;
        fp4_strip_estimate(&strip, row, values, errors);
        for (int i = 0; i < FP4_STRIP_ROWS; i++)
            fp4_estimate_add(&sums[i], job->weights[pair], (fp4_estimate){values[i], errors[i]});
    }
}

static void find_outputs(const void *parameters, int64_t block, int worker) {
    const call *job = parameters;
    const fp4_floats *x = &job->moe.x;
    fp4_dtype type = job->moe.out_type;
    int64_t first = block * job->tile_cols, end = fp4_min(first + job->tile_cols, x->cols);
    product second = {0};
    for (int64_t batch = 0; batch < job->batches; batch++) {
        second = multiply(job, 0, batch, first, worker);
        for (int64_t at = 0; at < end - first; at += FP4_STRIP_ROWS)
            add_strip(job, &second, first, at);
    }
    for (int64_t token = 0; token < x->rows; token++)
        for (int64_t col = first, i = token * x->cols + first; col < end; col++, i++) {
            fp4_estimate sum = job->sums[i]; /* an Inf hides whether a weight of Inf met a 0 */
            uint32_t bits = isinf(sum.value) ? FP4_UNSETTLED : fp4_estimate_settle(type, sum);
            if (bits == FP4_UNSETTLED)
                bits = fp4_encode(fp4_dtype_encoding(type),
                                  define_output(job, second.tile, token, col));
            fp4_store_bits(type, job->args->base.c, i, bits);
        }
}

fp4_status fp4_cpu_launch_moe_packed(const fp4_plan *plan, const fp4_args *args, fp4_error *error) {
    fp4_instance instance = fp4_plan_instance(plan);
    call job = {.args = (const fp4_moe_args *)args, .isa = (fp4_isa)plan->details[DETAIL_ISA]};
    fp4_moe *moe = &job.moe;
    *moe = fp4_moe_operands(&instance, job.args);
    (void)lay_out(plan, args->workspace, &job);
    for (int64_t token = 0; token < moe->x.rows; token++)
        fp4_moe_copy_routing(moe, job.args, token, job.ids + token * moe->top,
                             job.weights + token * moe->top);
    moe->ids = job.ids;
    moe->weights = job.weights;
    /* Only `multiply` reads through these. */
    moe->gate_up.matrix.data = moe->gate_up.matrix.scales = job.args->first.packed;
    moe->down.matrix.data = moe->down.matrix.scales = job.args->second.packed;
    FP4_TRY(fp4_moe_validate(moe, error));
    sort_pairs(&job);
    memset(job.sums, 0, (size_t)(moe->x.rows * moe->x.cols) * sizeof *job.sums);

    int64_t rows = fp4_expert_rows(moe, &moe->gate_up), tiles = 4L * plan->device->units;
    if (job.batches) {
        job.tile_cols = fp4_panel_tile_cols(rows, fp4_divide_up(tiles, job.batches));
        FP4_TRY(fp4_cpu_launch(plan->device, find_hidden, &job,
                               job.batches * fp4_divide_up(rows, job.tile_cols), error));
    }
    job.tile_cols = fp4_panel_tile_cols(moe->x.cols, tiles);
    return fp4_cpu_launch(plan->device, find_outputs, &job,
                          fp4_divide_up(moe->x.cols, job.tile_cols), error);
}
