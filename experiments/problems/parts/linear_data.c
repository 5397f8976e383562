/* The kinds of data of the weight-only problems. */
#include <math.h>
#include <string.h>

#include "experiments/problems/parts/linear.h"
#include "experiments/problems/parts/product.h"
#include "kernels/packed.h"
#include "support/sizes.h"

enum { BF16_SIGN = 0x8000, BF16_INF = 0x7F80, BF16_NAN = 0x7FC0, BANDS = 3 };
enum { EXTRAS_STREAM = FP4_OPERAND_COUNT };

/* Any sign and any 8-bit significand. An exponent of -127 gives a subnormal. */
static uint16_t draw_in_binade(fp4_random *random, int exponent) {
    return (uint16_t)((fp4_random_next(random) & (BF16_SIGN | 0x7F)) | (exponent + 127) << 7);
}

/* A product is at most 255 * 9 steps of its grid, so that with a bias, this many add up to under
 * 2^24 in any order. A longer row has zeros between them. */
enum { MOST_NARROW_TERMS = 7000 };

static void draw_narrow_activations(fp4_drawn_row *row) {
    int spacing = (int)fp4_divide_up(row->cols, MOST_NARROW_TERMS);
    for (int64_t first = 0; first < row->cols; first += spacing) {
        int64_t at = first + fp4_random_below(&row->random, spacing);
        if (at < row->cols)
            row->values[at] = draw_in_binade(&row->random, 0);
    }
}

static void draw_narrow_weights(fp4_drawn_row *row) {
    fp4_draw_codes(row, 0xB);
    for (int64_t i = 0, count = fp4_row_block_count(row); i < count; i++)
        row->scales[i] = row->format == FP4_MXFP4
                             ? fp4_draw_between(row, 126, 127)
                             : fp4_e4m3_round((float)fp4_draw_between(row, 1, 3) / 4);
}

/* Rounding to bf16 hides the errors of an f32 sum unless most of the sum cancels. So the blocks in
 * the second half of a row of B mirror those in the first. */
static void draw_wide_weights(fp4_drawn_row *row) {
    int64_t count = fp4_row_block_count(row), bytes = fp4_block_size(row->format) / 2;
    fp4_draw_wide(row);
    for (int64_t i = 0, twin = count - 1; i < twin; i++, twin--) {
        row->scales[twin] = row->scales[i];
        memcpy(row->data + twin * bytes, row->data + i * bytes, (size_t)bytes);
    }
}

/* In an even row of A, three values in four cancel with their mirror images, and the others are
 * about 2^-14 times as large. */
static void draw_wide_activations(fp4_drawn_row *row) {
    int64_t block = fp4_block_size(row->format), count = fp4_row_block_count(row);
    int cancels = row->index % 2 == 0;
    for (int64_t i = 0; i < row->cols; i++)
        row->values[i] =
            draw_in_binade(&row->random, fp4_draw_between(row, 0, 6) - (cancels ? 17 : 3));
    for (int64_t i = 0; cancels && i < count / 2 * block; i++) {
        if (fp4_random_below(&row->random, 4) == 0)
            continue;
        row->values[i] = draw_in_binade(&row->random, fp4_draw_between(row, 0, 6) - 3);
        row->values[(count - 1 - i / block) * block + i % block] = row->values[i] ^ BF16_SIGN;
    }
}

/* Rows near 1, subnormal, tiny, as large as f32 sums with these weights allow, or all zeros; and
 * rows with one Inf or one NaN. */
static void draw_special_activations(fp4_drawn_row *row) {
    enum { ZEROS = 7, WITH_INF = 4, WITH_NAN = 6, KINDS = 8 };
    const int least[KINDS] = {-1, -127, row->format == FP4_MXFP4 ? 48 : 96, -100, 0, -8, 0, 0};
    int kind = (int)(row->index % KINDS);
    for (int64_t i = 0; i < row->cols; i++) {
        row->values[i] = draw_in_binade(&row->random, least[kind] + fp4_draw_between(row, 0, 2));
        if (kind == ZEROS || (row->index + i / 16) % 5 == 3)
            row->values[i] &= BF16_SIGN;
    }
    uint16_t *one = &row->values[fp4_random_below(&row->random, (int)row->cols)];
    if (kind == WITH_INF || kind == WITH_NAN)
        *one = (*one & BF16_SIGN) | (kind == WITH_INF ? BF16_INF : BF16_NAN);
}

static float draw_fraction(fp4_random *random) {
    return (float)fp4_random_below(random, 1 << 23) * 0x1p-23F;
}

/* What a band's sums are multiplied by. `tensor_scale` is the one that B was quantized under. */
static float draw_factor(fp4_data kind, fp4_format format, int band, float tensor_scale,
                         fp4_random *random) {
    switch (kind) {
    case FP4_DATA_OUTLIERS:
        return tensor_scale * (0.5F + draw_fraction(random));
    case FP4_DATA_WIDE:
        return (format == FP4_MXFP4 ? 0x1p-10F : 1) * (1 + draw_fraction(random));
    case FP4_DATA_SPECIAL:
        return (const float[BANDS]){0.75F, 1.25F, 3}[band];
    case FP4_DATA_NARROW:
        return (const float[BANDS]){0.5F, 2, 1}[band];
    default:
        return tensor_scale;
    }
}

/* The bands are those of fused q, k and v: half of the rows, and two quarters. With any one seed,
 * some kinds of data multiply and others divide. */
static void set_factors(fp4_linear_args *args, const fp4_drawn_operand *b, fp4_data kind,
                        fp4_draw draw, fp4_random *random) {
    int is_like_a_checkpoint = kind == FP4_DATA_CONTEST || kind == FP4_DATA_OUTLIERS;
    if (is_like_a_checkpoint && b->format == FP4_MXFP4) {
        args->base.factors = NULL;
        return;
    }
    args->factors_divide =
        (draw.seed + (kind == FP4_DATA_SPECIAL || kind == FP4_DATA_NARROW)) % 2 == 0;
    float bands[BANDS];
    for (int i = 0; i < BANDS; i++)
        bands[i] = draw_factor(kind, b->format, i, b->tensor_scale, random);
    for (int64_t i = 0, strips = b->rows / FP4_STRIP_ROWS; i < strips; i++) {
        float factor = bands[(2 * i + 1 >= strips) + (4 * i + 2 >= 3 * strips)];
        ((float *)args->base.factors)[i] = args->factors_divide ? 1 / factor : factor;
    }
}

/* Of 8 bits. In `special` data half are zero, so that tiny sums show. */
static void set_bias(fp4_linear_args *args, int64_t n, fp4_data kind, fp4_random *random) {
    static const float steps[FP4_DATA_COUNT] = {[FP4_DATA_OUTLIERS] = 0x1p-8F,
                                                [FP4_DATA_WIDE] = 0x1p-14F,
                                                [FP4_DATA_SPECIAL] = 0x1p-8F,
                                                [FP4_DATA_NARROW] = 0x1p-3F};
    if (steps[kind] == 0)
        args->bias = NULL;
    for (int64_t i = 0; args->bias && i < n; i++) {
        float value = (float)(fp4_random_below(random, 511) - 255) * steps[kind];
        ((uint16_t *)args->bias)[i] =
            fp4_bf16_round(kind == FP4_DATA_SPECIAL && i % 2 ? copysignf(0, value) : value);
    }
}

fp4_status fp4_linear_generate(fp4_inputs *inputs, fp4_data kind, fp4_draw draw, fp4_error *error) {
    static const fp4_distribution kinds[FP4_DATA_COUNT][2] = {
        [FP4_DATA_CONTEST] = {FP4_NORMAL_VALUES, FP4_NORMAL_VALUES},
        [FP4_DATA_OUTLIERS] = {FP4_LAYER_ACTIVATIONS, FP4_LAYER_WEIGHTS},
        [FP4_DATA_WIDE] = {{.floats = draw_wide_activations}, {.codes = draw_wide_weights}},
        [FP4_DATA_SPECIAL] = {{.floats = draw_special_activations},
                              {.codes = fp4_draw_special_weights}},
        [FP4_DATA_NARROW] = {{.floats = draw_narrow_activations}, {.codes = draw_narrow_weights}}};
    float tensor_scales[FP4_OPERAND_COUNT];
    FP4_TRY(fp4_product_draw(inputs, kinds[kind], draw, tensor_scales, error));
    fp4_drawn_operand b = fp4_inputs_operand(inputs, FP4_OPERAND_B);
    b.tensor_scale = tensor_scales[FP4_OPERAND_B];
    fp4_linear_args *args = (fp4_linear_args *)&inputs->host;
    fp4_random random = fp4_draw_stream(draw, EXTRAS_STREAM);
    set_factors(args, &b, kind, draw, &random);
    set_bias(args, b.rows, kind, &random);
    return FP4_OK;
}
