/* The faults of a quantizer. */
#include <math.h>

#include "reference/blocks.h"
#include "reference/diagnose/fault.h"
#include "reference/rounding.h"
#include "support/sizes.h"

/* A calibrated scale serves every recipe of its direction, and its reciprocal the others. */
void fp4_find_tensor_scales(fp4_suspect *suspect) {
    const fp4_floats *floats = &suspect->floats;
    const fp4_rules *own = fp4_recipe_rules(suspect->recipe);
    float given = suspect->matrix.tensor_scale.value;
    float largest = 0;
    for (int64_t i = 0; own->format == FP4_NVFP4 && i < floats->rows * floats->cols; i++)
        largest = fmaxf(largest, fabsf(fp4_load(floats->type, floats->values, i)));
    int calibrated = own->tensor_scale && own->tensor_scale(largest) != given;
    for (int recipe = 0; recipe < FP4_RECIPE_COUNT; recipe++) {
        const fp4_rules *rules = fp4_recipe_rules((fp4_recipe)recipe);
        float *scale = &suspect->tensor_scales[recipe];
        *scale = rules->tensor_scale && largest > 0 ? rules->tensor_scale(largest) : 1;
        if (rules->tensor_scale && calibrated)
            *scale = rules->scaling == own->scaling ? given : 1 / given;
    }
}

static fp4_block_scale e8m0_scale(int64_t byte) {
    return (fp4_block_scale){(uint8_t)byte, (float)fp4_power_of_two(127 - byte)};
}

/* A block, and what its recipe makes of it. */
typedef struct block {
    const fp4_rules *rules;
    float largest, tensor_scale;
    fp4_block_scale right;
} block;

/* The E4M3 scale before it is rounded. Only the order of operations differs between the two. */
static float wanted_scale(const block *b, int64_t order) {
    if (b->rules->scaling == FP4_DIVIDES)
        return b->tensor_scale * (order ? b->largest / 6 : b->largest * (1.0F / 6));
    return order ? b->largest / 6 / b->tensor_scale : b->largest / (6 * b->tensor_scale);
}

/* What a block scale stands for, with the tensor scale. */
static float step_of(const block *b, float scale) {
    return b->rules->scaling == FP4_DIVIDES ? scale * (1 / b->tensor_scale)
                                            : scale * b->tensor_scale;
}

static fp4_block_scale dividing_by(const block *b, uint8_t byte, float step) {
    return (fp4_block_scale){byte, b->rules->factor_divides ? step : 1 / step};
}

static fp4_block_scale misrounded(const block *b, const fp4_fault *fault) {
    float wanted = wanted_scale(b, fault->first);
    int byte = fault->number ? b->right.byte : fp4_e4m3_round(wanted);
    float beyond = wanted - fp4_e4m3_value((uint8_t)byte);
    if (beyond * (float)fault->number > 0 && wanted > 0 && wanted < 448)
        byte += fault->number;
    if (byte == b->right.byte)
        return b->right;
    /* The recipe's own factor for that byte, if it ever gives it. */
    float step = step_of(b, fp4_e4m3_value((uint8_t)byte));
    fp4_block_scale own = b->rules->block_scale(6 * step, b->tensor_scale);
    return own.byte == byte ? own : dividing_by(b, (uint8_t)byte, step);
}

/* Sets whether the factor divides. */
static fp4_block_scale other_code_rule(const block *b, fp4_code_rule rule, int *divides) {
    uint8_t byte = b->right.byte;
    if (b->largest == 0)
        return b->right;
    if (rule == FP4_BY_RECIPROCAL) {
        float step = step_of(b, fp4_scale_value(b->rules->format, byte));
        *divides = !*divides;
        return (fp4_block_scale){byte, *divides ? step : 1 / step};
    }
    const float factors[] = {[FP4_OVER_UNROUNDED] = b->largest / 6,
                             [FP4_OVER_UNROUNDED_SCALED] = step_of(b, wanted_scale(b, 0)),
                             [FP4_TIMES_UNROUNDED] = 6 / b->largest,
                             [FP4_TIMES_RECIPROCAL_OF_UNROUNDED] = 1 / (b->largest / 6)};
    *divides = rule == FP4_OVER_UNROUNDED || rule == FP4_OVER_UNROUNDED_SCALED;
    return (fp4_block_scale){byte, factors[rule]};
}

static fp4_block_scale faulty_scale(const block *b, const fp4_fault *fault, int *divides) {
    int64_t byte = b->right.byte, exponent = (fp4_float_bits(b->largest) + 0x400000) >> 23;
    switch (fault->kind) {
    case FP4_STEP_AT_ONE_AND_A_HALF:
        return e8m0_scale(fp4_max(fp4_min(exponent, 255) - 2 + fault->number, 0));
    case FP4_SCALE_OFF_BY:
        return byte == 0 || byte == 255 ? b->right : e8m0_scale(fp4_min(byte + fault->number, 254));
    case FP4_E4M3_MISROUNDED:
        return misrounded(b, fault);
    case FP4_OTHER_CODE_RULE:
        return other_code_rule(b, (fp4_code_rule)fault->number, divides);
    default:
        return b->right;
    }
}

/* The quantizer asks its rules for a block's scale. These take the factor as their tensor scale. */
static fp4_block_scale dictated(float largest, float factor) {
    (void)largest;
    return (fp4_block_scale){0, factor};
}

static float largest_of(const fp4_rules *rules, const float *values, int count) {
    float largest = 0;
    for (int i = 0; i < count; i++)
        if (fabsf(values[i]) > largest || (isnan(values[i]) && !rules->skips_nan))
            largest = fabsf(values[i]);
    return largest;
}

void fp4_requantize(const fp4_suspect *suspect, const fp4_fault *fault, int64_t row, uint8_t *data,
                    uint8_t *scales) {
    int has_recipe = fault->kind == FP4_OTHER_RECIPE || fault->kind == FP4_OTHER_TENSOR_SCALE;
    fp4_recipe recipe = has_recipe ? (fp4_recipe)fault->number : suspect->recipe;
    block b = {.rules = fp4_recipe_rules(recipe), .tensor_scale = suspect->tensor_scales[recipe]};
    if (fault->kind == FP4_OTHER_TENSOR_SCALE)
        b.tensor_scale = fault->value;
    int size = fp4_block_size(b.rules->format);
    for (int64_t i = 0; i < fp4_row_blocks(&suspect->matrix); i++) {
        float values[32];
        fp4_floats_values(&suspect->floats, row * suspect->floats.cols + i * size, size, values);
        b.largest = largest_of(b.rules, values, size);
        b.right = b.rules->block_scale(b.largest, b.tensor_scale);
        fp4_rules rules = *b.rules;
        rules.ties = fault->ties;
        rules.block_scale = dictated;
        fp4_block_scale scale = faulty_scale(&b, fault, &rules.factor_divides);
        fp4_quantize_plainly(&(fp4_quantizing){&rules, scale.factor, FP4_F32, values,
                                               data + i * size / 2, scales + i},
                             0, 1);
        scales[i] = scale.byte;
    }
}
