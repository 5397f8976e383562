#include "experiments/data/generate.h"

#include <stddef.h>
#include <strings.h>

#include "experiments/data/rows.h"
#include "reference/parallel.h"

/* How an operand is drawn. */
typedef struct source {
    fp4_row_drawer floats, codes; /* one of them */
    int freedom;                  /* with `scale`, the bell that `floats` draws from, if any */
    double scale;
} source;

#define NORMAL                                                                                     \
    { .floats = fp4_draw_bell, .scale = 1 }
#define ACTIVATIONS                                                                                \
    { .floats = fp4_draw_outliers, .freedom = 3, .scale = 1 }
#define WEIGHTS                                                                                    \
    { .floats = fp4_draw_bell, .freedom = 5, .scale = 0.02 }
#define CODES(kind)                                                                                \
    { .codes = fp4_draw_##kind }
#define FLOATS(kind)                                                                               \
    { .floats = fp4_draw_##kind##_floats }

static const struct {
    const char *name, *summary;
    source sources[FP4_PROBLEM_COUNT][2]; /* of A, and of each B */
} kinds[FP4_DATA_COUNT] = {
    {"contest",
     "what the leaderboards generate",
     {{NORMAL, NORMAL},
      {CODES(dual_contest), CODES(dual_contest)},
      {CODES(gemm_contest), CODES(gemm_contest)}}},
    {"outliers",
     "like a real layer: heavy tails, and a few very large columns in A",
     {{ACTIVATIONS, WEIGHTS}, {ACTIVATIONS, WEIGHTS}, {ACTIVATIONS, WEIGHTS}}},
    {"wide",
     "all codes under scales far apart, so that f32 sums are inexact",
     {{FLOATS(wide), CODES(wide)}, {CODES(wide), CODES(wide)}, {CODES(wide), CODES(wide)}}},
    {"special",
     "zero blocks, -0, every tie, extreme and subnormal scales, a NaN scale",
     {{FLOATS(special), CODES(special_weights)},
      {CODES(special), CODES(special_weights)},
      {CODES(special), CODES(special_weights)}}},
    {"narrow",
     "sums that are exact in f32 but not in 16 bits",
     {{NORMAL, NORMAL}, {CODES(narrow), CODES(narrow)}, {CODES(narrow), CODES(narrow)}}},
};

const char *fp4_data_name(fp4_data kind) {
    return kinds[kind].name;
}

const char *fp4_data_summary(fp4_data kind) {
    return kinds[kind].summary;
}

fp4_status fp4_data_find(const char *name, fp4_data *kind, fp4_error *error) {
    for (*kind = 0; *kind < FP4_DATA_COUNT; ++*kind)
        if (strcasecmp(name, kinds[*kind].name) == 0)
            return FP4_OK;
    return fp4_fail(error, FP4_INVALID, "unknown data '%s': the kinds are %s, %s, %s, %s and %s",
                    name, kinds[0].name, kinds[1].name, kinds[2].name, kinds[3].name,
                    kinds[4].name);
}

typedef struct drawing {
    fp4_row_drawer drawer;
    fp4_drawn_row first; /* row 0, with the operand's stream in `random` */
} drawing;

static void draw_rows(void *context, int64_t first, int64_t end, int worker) {
    const drawing *job = context;
    (void)worker;
    for (int64_t i = first; i < end; i++) {
        fp4_drawn_row row = job->first;
        row.index = i;
        row.random = fp4_random_branch(row.random, (uint64_t)i);
        row.values = row.values ? row.values + i * row.cols : NULL;
        row.data += i * row.cols / 2;
        row.scales += i * row.cols / fp4_block_size(row.format);
        job->drawer(&row);
    }
}

static fp4_status draw_operand(fp4_inputs *inputs, int operand, const source *from,
                               fp4_random random, float *tensor_scale, fp4_error *error) {
    const fp4_input *input = &inputs->operands[operand];
    int64_t cols = inputs->task.shape.k;
    fp4_pool scratch = {0};
    uint16_t *values = operand == FP4_OPERAND_A ? inputs->a_bf16 : NULL;
    if (from->floats && !values) {
        values = fp4_pool_alloc(&scratch, input->rows * cols, sizeof *values, error);
        if (!values)
            return FP4_NO_MEMORY;
    }
    fp4_bell bell;
    if (from->scale > 0)
        fp4_bell_init(&bell, from->freedom, from->scale);
    drawing job = {from->floats ? from->floats : from->codes,
                   {.format = inputs->format,
                    .rows = input->rows,
                    .cols = cols,
                    .random = fp4_random_branch(random, 0),
                    .shared = fp4_random_branch(random, 1),
                    .bell = &bell,
                    .values = values,
                    .data = input->data,
                    .scales = input->scales}};
    fp4_parallel_for(input->rows, 1 + (1 << 18) / cols, 0, draw_rows, &job);

    fp4_recipe recipe = inputs->format == FP4_MXFP4 ? FP4_MX_EVEN : FP4_NV_TORCHAO_GLOBAL;
    fp4_status status = FP4_OK;
    if (from->floats)
        status =
            fp4_inputs_quantize(inputs, operand, recipe, FP4_BF16, values, tensor_scale, error);
    fp4_pool_free(&scratch);
    return status;
}

/* The power of two that brings the root mean square of wide sums nearest to 2. */
static float wide_factor(int64_t k) {
    double codes = 0, scales = 0; /* mean squares */
    for (uint8_t code = 0; code < 8; code++)
        codes += fp4_e2m1_value(code) * fp4_e2m1_value(code) / 8.0;
    for (uint8_t byte = 1; byte <= 126; byte++)
        scales += fp4_e4m3_value(byte) * fp4_e4m3_value(byte) / 126.0;
    float factor = 1;
    while ((double)k * (codes * scales * factor) * (codes * scales * factor) > 8)
        factor /= 2;
    return factor;
}

/* The two factors always differ, so that a kernel cannot swap them unseen. */
static void set_factors(fp4_inputs *inputs, fp4_data kind, const float *tensor_scales) {
    inputs->has_factors = kind != FP4_DATA_CONTEST && kind != FP4_DATA_NARROW;
    for (int i = 0; i < 2; i++) {
        inputs->factors[i] = tensor_scales[FP4_OPERAND_A] * tensor_scales[FP4_OPERAND_B + i];
        if (kind == FP4_DATA_WIDE)
            inputs->factors[i] = wide_factor(inputs->task.shape.k) / (float)(1 + i);
        if (kind == FP4_DATA_SPECIAL)
            inputs->factors[i] = i ? 1.25F : 0.75F;
    }
}

static fp4_random operand_stream(uint64_t seed, int draw, int operand) {
    return fp4_random_branch(fp4_random_branch((fp4_random){seed}, (uint64_t)draw),
                             (uint64_t)operand);
}

fp4_status fp4_generate(fp4_inputs *inputs, fp4_data kind, uint64_t seed, int draw,
                        fp4_error *error) {
    float tensor_scales[FP4_OPERAND_COUNT] = {1, 1, 1};
    for (int i = 0; i < inputs->count; i++)
        FP4_TRY(draw_operand(inputs, i, &kinds[kind].sources[inputs->task.problem][i > 0],
                             operand_stream(seed, draw, i), &tensor_scales[i], error));
    if (inputs->format == FP4_NVFP4)
        set_factors(inputs, kind, tensor_scales);
    return FP4_OK;
}

fp4_status fp4_generate_activations(fp4_inputs *inputs, uint64_t seed, int draw,
                                    float *tensor_scale, fp4_error *error) {
    return draw_operand(inputs, FP4_OPERAND_A, &(source)ACTIVATIONS,
                        operand_stream(seed, draw, FP4_OPERAND_A), tensor_scale, error);
}
