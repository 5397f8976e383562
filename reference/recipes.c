/* Each f32 operation here is one that the upstream program does, in its order. */
#include "reference/recipes.h"

#include <math.h>
#include <stdio.h>

#include "reference/blocks.h"
#include "reference/rounding.h"
#include "support/sizes.h"

enum { FRACTION = 0x7FFFFF, E8M0_NAN = 255 };

static fp4_block_scale e8m0_scale(int64_t byte) {
    byte = fp4_max(byte, 0);
    return (fp4_block_scale){(uint8_t)byte,
                             byte == E8M0_NAN ? NAN : (float)fp4_power_of_two(127 - byte)};
}

/* The exponent field of `value`, plus one if its fraction field is `step` or more. */
static int64_t exponent_stepping_at(float value, uint32_t step) {
    uint32_t bits = fp4_float_bits(value);
    return (bits >> 23) + ((bits & FRACTION) >= step);
}

static fp4_block_scale finite_or_nan(float largest, int64_t byte) {
    return e8m0_scale(isfinite(largest) ? byte : E8M0_NAN);
}

static fp4_block_scale mx_floor(float largest, float tensor_scale) {
    (void)tensor_scale;
    return finite_or_nan(largest, exponent_stepping_at(largest, FRACTION + 1) - 2);
}

static fp4_block_scale mx_ceil(float largest, float tensor_scale) {
    (void)tensor_scale;
    return finite_or_nan(largest, exponent_stepping_at(largest, 1) - 2);
}

/* Rounds the largest magnitude to one fraction bit, as E2M1 would: up from 1.75. */
static fp4_block_scale even_or(float largest, int overflow_byte) {
    int64_t exponent = exponent_stepping_at(largest, 0x600000);
    return e8m0_scale(exponent >= 255 ? overflow_byte : exponent - 2);
}

static fp4_block_scale mx_even(float largest, float tensor_scale) {
    (void)tensor_scale;
    return even_or(largest, E8M0_NAN);
}

static fp4_block_scale mx_aiter(float largest, float tensor_scale) {
    (void)tensor_scale;
    return even_or(largest, 254);
}

static fp4_block_scale mx_rceil(float largest, float tensor_scale) {
    (void)tensor_scale;
    float sixth = largest * (1.0F / 6);
    return finite_or_nan(largest, sixth <= 0x1p-127F ? 0 : exponent_stepping_at(sixth, 1));
}

static fp4_block_scale mx_openai(float largest, float tensor_scale) {
    (void)tensor_scale;
    fp4_block_scale scale = finite_or_nan(largest, exponent_stepping_at(largest / 6, 1));
    if (scale.byte == 0)
        scale.factor = 0;
    return scale;
}

static fp4_block_scale mx_ggml(float largest, float tensor_scale) {
    (void)tensor_scale;
    if (largest == 0 || isinf(largest))
        return e8m0_scale(largest == 0 ? 0 : 254);
    /* Through f64, so that the f32 logarithm is the nearest one whatever the C library. */
    float logarithm = (float)log2((double)largest);
    return e8m0_scale((int64_t)floorf(logarithm) + 125);
}

/* NaN passes through the clamp. */
static uint8_t e4m3_clamped(float value, float least) {
    value = value < least ? least : value;
    return (uint8_t)fp4_encode(FP4_E4M3_ENCODING, value > 448 ? 448 : value);
}

static float e4m3_value(uint8_t byte) {
    return (float)fp4_scale_table(FP4_NVFP4)[byte];
}

static fp4_block_scale torchao_scale(float sixth, float tensor_scale) {
    uint8_t byte = e4m3_clamped(sixth / tensor_scale, 0x1p-6F);
    return (fp4_block_scale){byte, 1 / tensor_scale / e4m3_value(byte)};
}

/* With one level the tensor scale is 1, and dividing by it changes nothing. */
static fp4_block_scale nv_torchao(float largest, float tensor_scale) {
    return torchao_scale(largest / 6, tensor_scale);
}

static fp4_block_scale nv_torchao_cuda(float largest, float tensor_scale) {
    return torchao_scale(largest * (1.0F / 6), tensor_scale);
}

static fp4_block_scale nv_modelopt(float largest, float tensor_scale) {
    float wanted = largest / (6 * tensor_scale);
    uint8_t byte = e4m3_clamped(wanted == 0 ? 1 : wanted, 0x1p-9F);
    return (fp4_block_scale){byte, e4m3_value(byte) * tensor_scale};
}

static fp4_block_scale nv_vllm(float largest, float divisor) {
    uint8_t byte = e4m3_clamped(divisor * (largest * (1.0F / 6)), 0);
    float step = e4m3_value(byte) * (1 / divisor);
    return (fp4_block_scale){byte, step == 0 ? 0 : 1 / step};
}

static float as_bf16(float value) {
    return fp4_bf16_value(fp4_bf16_round(value));
}

/* Its statistics keep the type of a bf16 model's weights. A scale of 0 becomes 1/8. */
static fp4_block_scale nv_llmcompressor(float largest, float divisor) {
    uint8_t byte = e4m3_clamped(divisor * as_bf16(largest / 6), 0);
    byte = byte ? byte : e4m3_clamped(0.125F, 0);
    return (fp4_block_scale){byte, e4m3_value(byte) / divisor};
}

/* 2688 is 6 * 448: the largest code under the largest block scale. */
static float global_scale(float largest) {
    return largest / 2688;
}

static float global_scale_cuda(float largest) {
    return largest * (1.0F / 2688);
}

static float global_divisor(float largest) {
    return 1 / largest * 2688;
}

static float global_divisor_bf16(float largest) {
    return as_bf16(as_bf16(1 / largest) * 2688);
}

#define MX(text, rule) .name = (text), .format = FP4_MXFP4, .block_scale = (rule)
#define NV(text, rule) .name = (text), .format = FP4_NVFP4, .block_scale = (rule)
#define TWO_LEVELS(direction, rule) .scaling = (direction), .tensor_scale = (rule)

static const fp4_rules recipes[FP4_RECIPE_COUNT] = {
    [FP4_MX_FLOOR] = {MX("mx-floor", mx_floor)},
    [FP4_MX_EVEN] = {MX("mx-even", mx_even)},
    [FP4_MX_RCEIL] = {MX("mx-rceil", mx_rceil)},
    [FP4_MX_CEIL] = {MX("mx-ceil", mx_ceil)},
    [FP4_MX_AITER] = {MX("mx-aiter", mx_aiter), .skips_nan = 1},
    [FP4_MX_OPENAI] = {MX("mx-openai", mx_openai), .ties = FP4_TIES_AWAY},
    [FP4_MX_GGML] = {MX("mx-ggml", mx_ggml), .skips_nan = 1, .ties = FP4_TIES_TOWARD_ZERO,
                     .minus_zero = FP4_MINUS_ZERO_NEVER},
    [FP4_NV_TORCHAO] = {NV("nv-torchao", nv_torchao)},
    [FP4_NV_TORCHAO_GLOBAL] = {NV("nv-torchao-global", nv_torchao),
                               TWO_LEVELS(FP4_MULTIPLIES, global_scale)},
    [FP4_NV_TORCHAO_GLOBAL_CUDA] = {NV("nv-torchao-global-cuda", nv_torchao_cuda),
                                    TWO_LEVELS(FP4_MULTIPLIES, global_scale_cuda)},
    [FP4_NV_MODELOPT] = {NV("nv-modelopt", nv_modelopt), TWO_LEVELS(FP4_MULTIPLIES, global_scale),
                         .factor_divides = 1, .minus_zero = FP4_MINUS_ZERO_IF_ROUNDED},
    [FP4_NV_VLLM] = {NV("nv-vllm", nv_vllm), TWO_LEVELS(FP4_DIVIDES, global_divisor),
                     .minus_zero = FP4_MINUS_ZERO_IF_ROUNDED},
    [FP4_NV_LLMCOMPRESSOR] = {NV("nv-llmcompressor", nv_llmcompressor),
                              TWO_LEVELS(FP4_DIVIDES, global_divisor_bf16), .factor_divides = 1,
                              .minus_zero = FP4_MINUS_ZERO_IF_ROUNDED},
};

const fp4_rules *fp4_recipe_rules(fp4_recipe recipe) {
    return (unsigned)recipe < FP4_RECIPE_COUNT ? &recipes[recipe] : NULL;
}

const char *fp4_recipe_name(fp4_recipe recipe) {
    return (unsigned)recipe < FP4_RECIPE_COUNT ? recipes[recipe].name : "unknown";
}

fp4_format fp4_recipe_format(fp4_recipe recipe) {
    return recipes[recipe].format;
}

fp4_scaling fp4_recipe_scaling(fp4_recipe recipe) {
    return recipes[recipe].scaling;
}

fp4_status fp4_recipe_find(const char *name, fp4_recipe *recipe, fp4_error *error) {
    char known[FP4_RECIPE_COUNT * 32];
    int used = 0;
    for (int i = 0; i < FP4_RECIPE_COUNT; i++) {
        if (strcmp(name, recipes[i].name) == 0) {
            *recipe = (fp4_recipe)i;
            return FP4_OK;
        }
        used += snprintf(known + used, sizeof known - (size_t)used, "%s%s", i ? ", " : "",
                         recipes[i].name);
    }
    return fp4_fail(error, FP4_INVALID, "unknown recipe '%s': the recipes are %s", name, known);
}

static uint8_t round_to_code(const fp4_rules *rules, float scaled) {
    /* In f64, a nudge moves a tie off its midpoint and carries no other f32 across one. */
    static const double nudges[] = {
        [FP4_TIES_EVEN] = 1, [FP4_TIES_AWAY] = 1 + 0x1p-40, [FP4_TIES_TOWARD_ZERO] = 1 - 0x1p-40};
    uint8_t code = (uint8_t)fp4_encode(FP4_E2M1_ENCODING, scaled * nudges[rules->ties]);
    int drops_sign = rules->minus_zero == FP4_MINUS_ZERO_NEVER ||
                     (rules->minus_zero == FP4_MINUS_ZERO_IF_ROUNDED && scaled == 0);
    return code == 8 && drops_sign ? 0 : code;
}

static float largest_magnitude(const fp4_quantizing *job, int64_t first, int count) {
    float largest = 0;
    for (int i = 0; i < count; i++) {
        float magnitude = fabsf(fp4_load(job->type, job->values, first + i));
        if (isnan(magnitude) && !job->rules->skips_nan)
            return NAN;
        largest = magnitude > largest ? magnitude : largest;
    }
    return largest;
}

void fp4_quantize_plainly(const fp4_quantizing *job, int64_t first, int64_t end) {
    const fp4_rules *rules = job->rules;
    int size = fp4_block_size(rules->format);
    for (int64_t block = first; block < end; block++) {
        fp4_block_scale scale =
            rules->block_scale(largest_magnitude(job, block * size, size), job->tensor_scale);
        job->scales[block] = scale.byte;
        for (int64_t i = block * size; i < (block + 1) * size; i++) {
            float x = fp4_load(job->type, job->values, i);
            uint8_t code =
                round_to_code(rules, rules->factor_divides ? x / scale.factor : x * scale.factor);
            job->data[i / 2] = i % 2 ? (uint8_t)(job->data[i / 2] | code << 4) : code;
        }
    }
}
