/* The kinds of data of the mixture-of-experts problems. Each is scaled so that g and u are of the
 * order of 1, where the activations bend and the limits cut. */
#include <math.h>
#include <string.h>

#include "experiments/problems/parts/draw.h"
#include "experiments/problems/parts/moe.h"
#include "support/parallel.h"
#include "support/sizes.h"

enum { X_STREAM, ROUTING_STREAM, FIRST_STREAM, SECOND_STREAM };

/* Drawing and quantizing a billion weights would take longer than all that is done with them. So
 * each row is cut at a random place from a stock of at most this many, and gets random signs. */
enum { MOST_STOCK = 1 << 22, STOCK_COLS = 1024 };

/* Any sign and any 8-bit significand, between 1 and 2. */
static void draw_narrow_tokens(fp4_drawn_row *row) {
    for (int64_t i = 0; i < row->cols; i++)
        row->values[i] = (uint16_t)((fp4_random_next(&row->random) & 0x807F) | 0x3F80);
}

static void draw_narrow_weights(fp4_drawn_row *row) {
    fp4_draw_codes(row, 0xB);
    for (int64_t i = 0, count = fp4_row_block_count(row); i < count; i++)
        row->scales[i] = row->format == FP4_MXFP4 ? fp4_draw_between(row, 126, 127)
                                                  : 0x30 + 8 * fp4_draw_between(row, 0, 1);
}

/* The largest scales are lowered, since h squares them and f32 must hold the second product. */
static void draw_special_first(fp4_drawn_row *row) {
    fp4_draw_special(row);
    for (int64_t i = 0, count = fp4_row_block_count(row); i < count; i++)
        row->scales[i] -= row->scales[i] > 140 ? 44 : 0;
}

/* Some tokens are all zeros of either sign, some are subnormal, and one has a NaN. */
static void draw_special_tokens(fp4_drawn_row *row) {
    fp4_draw_bell(row);
    for (int64_t i = 0; i < row->cols && row->index % 7 >= 5; i++)
        row->values[i] &= row->index % 7 == 5 ? 0x8000 : 0x807F;
    if (row->index == 3)
        row->values[fp4_random_below(&row->random, (int)row->cols)] = 0x7FC0;
}

typedef struct recipe {
    fp4_distribution tokens, weights[2];
    /* By format: the first stack's RMS times x's, over the RMS that g and u are to have. */
    double excess[2];
    float bias_offset, bias_step; /* biases are within 127 steps of the offset */
} recipe;

/* In narrow data the biases keep h within a few binades, so the second product is exact too. */
static const recipe recipes[FP4_DATA_COUNT] = {
    [FP4_DATA_CONTEST] = {FP4_NORMAL_VALUES,
                          {FP4_NORMAL_VALUES, FP4_NORMAL_VALUES},
                          .excess = {0.5, 0.5}},
    [FP4_DATA_OUTLIERS] = {FP4_LAYER_ACTIVATIONS,
                           {FP4_LAYER_WEIGHTS, FP4_LAYER_WEIGHTS},
                           {0.08, 0.08},
                           .bias_step = 0x1p-8F},
    [FP4_DATA_WIDE] = {FP4_LAYER_ACTIVATIONS,
                       {{.codes = fp4_draw_wide}, {.codes = fp4_draw_wide}},
                       {0x1p20, 512},
                       .bias_step = 0x1p-7F},
    [FP4_DATA_SPECIAL] = {{.floats = draw_special_tokens, .scale = 1},
                          {{.codes = draw_special_first}, {.codes = fp4_draw_special_weights}},
                          {2, 0.2},
                          .bias_step = 0x1p-6F},
    [FP4_DATA_NARROW] = {{.floats = draw_narrow_tokens},
                         {{.codes = draw_narrow_weights}, {.codes = draw_narrow_weights}},
                         {8, 8},
                         .bias_offset = 3,
                         .bias_step = 0x1p-7F}};

typedef struct cutting {
    fp4_drawn_operand stock, stack;
    fp4_random random;
} cutting;

static void cut_rows(void *context, int64_t first, int64_t end, int worker) {
    (void)worker;
    const cutting *job = context;
    int64_t block = fp4_block_size(job->stack.format), cols = job->stack.cols;
    int places = (int)((job->stock.rows * job->stock.cols - cols) / block + 1);
    for (int64_t row = first; row < end; row++) {
        fp4_random random = fp4_random_branch(job->random, (uint64_t)row);
        int64_t place = fp4_random_below(&random, places);
        memcpy(job->stack.scales + row * cols / block, job->stock.scales + place,
               (size_t)(cols / block));
        for (int64_t i = 0; i < cols / 2; i += 8) {
            uint64_t codes = 0;
            memcpy(&codes, job->stock.data + place * block / 2 + i, sizeof codes);
            codes ^= fp4_random_next(&random) & UINT64_C(0x8888888888888888);
            memcpy(job->stack.data + row * cols / 2 + i, &codes, sizeof codes);
        }
    }
}

static fp4_status draw_stack(fp4_drawn_operand *stack, const fp4_distribution *from,
                             fp4_random random, fp4_pool *pool, fp4_error *error) {
    if (from->codes || stack->rows * stack->cols <= MOST_STOCK)
        return fp4_draw_operand(stack, from, random, error);
    cutting job = {.stock = {.format = stack->format,
                             .rows = MOST_STOCK / STOCK_COLS,
                             .cols = STOCK_COLS,
                             .data = fp4_pool_alloc(pool, MOST_STOCK / 2, 1, error),
                             .scales = fp4_pool_alloc(pool, MOST_STOCK / 16, 1, error)},
                   .stack = *stack,
                   .random = fp4_random_branch(random, 2)};
    if (!job.stock.data || !job.stock.scales)
        return FP4_NO_MEMORY;
    FP4_TRY(fp4_draw_operand(&job.stock, from, random, error));
    fp4_parallel_for(stack->rows, 1 + (1 << 21) / stack->cols, 0, cut_rows, &job);
    stack->tensor_scale = job.stock.tensor_scale;
    return FP4_OK;
}

/* As in checkpoints, MXFP4 that was quantized from floats has no factors. */
static void set_factors(fp4_expert_stack *stack, int64_t count, double usual, fp4_data kind,
                        int divide, fp4_random *random) {
    int exponent = 0;
    (void)frexp(usual, &exponent);
    for (int64_t i = 0; stack->factors && i < count; i++) {
        double jitter = 0.75 + fp4_random_below(random, 1 << 23) * 0x1p-24;
        double factor =
            kind == FP4_DATA_NARROW ? ldexp(1, exponent - (jitter < 1)) : usual * jitter;
        ((float *)stack->factors)[i] = (float)(divide ? 1 / factor : factor);
    }
}

/* In special data half are zero, so that tiny sums show. */
static void set_bias(fp4_expert_stack *stack, int64_t count, fp4_data kind, fp4_random *random) {
    const recipe *from = &recipes[kind];
    if (from->bias_step == 0)
        stack->bias = NULL;
    for (int64_t i = 0; stack->bias && i < count; i++) {
        float value = (float)(fp4_random_below(random, 255) - 127) * from->bias_step;
        int is_zero = kind == FP4_DATA_SPECIAL && fp4_random_below(random, 2);
        ((uint16_t *)stack->bias)[i] = fp4_bf16_round(is_zero ? 0 : from->bias_offset + value);
    }
}

static fp4_status generate_stack(fp4_inputs *inputs, int which, fp4_data kind, fp4_random random,
                                 fp4_error *error) {
    fp4_moe_args *args = (fp4_moe_args *)&inputs->host;
    fp4_moe moe = fp4_moe_operands(&inputs->instance, args);
    const fp4_experts *view = which ? &moe.down : &moe.gate_up;
    fp4_expert_stack *extras = which ? &args->second : &args->first;
    fp4_drawn_operand stack = {.format = view->matrix.format,
                               .rows = view->matrix.rows,
                               .cols = view->matrix.cols,
                               .data = (uint8_t *)view->matrix.data,
                               .scales = (uint8_t *)view->matrix.scales};
    fp4_distribution from = recipes[kind].weights[which];
    double gain = 1 / (recipes[kind].excess[stack.format == FP4_NVFP4] * sqrt((double)stack.cols));
    from.scale *= gain;
    FP4_TRY(draw_stack(&stack, &from, random, &inputs->memory, error));
    if (from.floats && stack.format == FP4_MXFP4)
        extras->factors = NULL;
    random = fp4_random_branch(random, 3);
    set_factors(extras, moe.experts * view->bands, from.floats ? stack.tensor_scale : gain, kind,
                args->factors_divide, &random);
    set_bias(extras, stack.rows, kind, &random);
    return FP4_OK;
}

/* With any one seed, some kinds multiply and others divide. Wide and special data have the order of
 * gate and up that the activation's checkpoints do not, and special data always has a limit. */
static void set_conventions(fp4_inputs *inputs, fp4_data kind, fp4_draw draw) {
    fp4_moe_args *args = (fp4_moe_args *)&inputs->host;
    int activation = fp4_instance_option(&inputs->instance, "activation");
    int limit = fp4_instance_option(&inputs->instance, "limit");
    int is_unusual = kind == FP4_DATA_WIDE || kind == FP4_DATA_SPECIAL;
    args->factors_divide =
        (draw.seed + (kind == FP4_DATA_SPECIAL || kind == FP4_DATA_NARROW)) % 2 == 0;
    args->interleaved = activation != FP4_RELU2 && (activation == FP4_GPT_OSS) != is_unusual;
    args->limit = limit ? (float)limit : FP4_GPT_OSS_LIMIT;
    if (activation == FP4_RELU2 || (activation == FP4_SILU && !limit && kind != FP4_DATA_SPECIAL))
        args->limit = INFINITY;
}

fp4_status fp4_moe_generate(fp4_inputs *inputs, fp4_data kind, fp4_draw draw, fp4_error *error) {
    const fp4_task *task = &inputs->instance.task;
    fp4_drawn_operand x = {.format = fp4_problem_describe(task->problem)->format,
                           .rows = task->shape.m,
                           .cols = task->shape.k,
                           .values = (uint16_t *)inputs->host.args.a_bf16};
    set_conventions(inputs, kind, draw);
    fp4_moe_draw_routing(inputs, kind, fp4_draw_stream(draw, ROUTING_STREAM));
    FP4_TRY(fp4_draw_operand(&x, &recipes[kind].tokens, fp4_draw_stream(draw, X_STREAM), error));
    FP4_TRY(generate_stack(inputs, 0, kind, fp4_draw_stream(draw, FIRST_STREAM), error));
    return generate_stack(inputs, 1, kind, fp4_draw_stream(draw, SECOND_STREAM), error);
}
