/* Quantizing one NVFP4 block of bf16, in one text for the device and for tests on the CPU. Each
 * f32 operation on a scale or an element is the recipe's, in its order. Compile it without
 * contraction, and with IEEE division. */
#ifndef FP4_KERNELS_NV_BLOCK_H
#define FP4_KERNELS_NV_BLOCK_H

#include <float.h>

#include "kernels/gate.h"
#include "reference/quantize.h"

FP4_ANYWHERE uint32_t fp4_nv_bits(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

FP4_ANYWHERE float fp4_nv_float(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* Under this, fp4_quantize refuses a tensor that is not all zeros. */
#define FP4_NV_LEAST_MAGNITUDE 0x1p-109F

FP4_ANYWHERE float fp4_nv_tensor_rule(fp4_recipe recipe, float largest) {
    if (recipe == FP4_NV_VLLM)
        return 1 / largest * 2688;
    return recipe == FP4_NV_TORCHAO_GLOBAL_CUDA ? largest * (1.0F / 2688) : largest / 2688;
}

/* From the tensor's largest magnitude. NaN where fp4_quantize refuses. */
FP4_ANYWHERE float fp4_nv_derive_scale(fp4_recipe recipe, float largest) {
    if (largest >= FP4_NV_LEAST_MAGNITUDE && largest <= FLT_MAX)
        return fp4_nv_tensor_rule(recipe, largest);
    return largest == 0 ? 1 : NAN;
}

/* The scale itself, or NaN if no tensor could have given it. */
FP4_ANYWHERE float fp4_nv_admit_scale(fp4_recipe recipe, float scale) {
    float one_end = fp4_nv_tensor_rule(recipe, FP4_NV_LEAST_MAGNITUDE);
    float other_end = fp4_nv_tensor_rule(recipe, FLT_MAX);
    return scale >= fminf(one_end, other_end) && scale <= fmaxf(one_end, other_end) ? scale : NAN;
}

typedef struct fp4_nv_scale {
    uint32_t byte;
    float factor; /* takes an element to the range of the codes */
} fp4_nv_scale;

/* Clamps and rounds to E4M3, and gives the byte with its value. Adding a power of two whose last
 * place is E4M3's step makes the adder round, and leaves the count of steps in the low bits. */
FP4_ANYWHERE fp4_nv_scale fp4_nv_round_scale(float wanted, float least) {
    float clamped = fminf(fmaxf(wanted, least), 448);
    uint32_t binade = fp4_nv_bits(fmaxf(clamped, 0x1p-6F)) & 0x7F800000;
    float shifter = fp4_nv_float(binade + (20U << 23));
    float sum = clamped + shifter;
    uint32_t byte = (binade >> 20) - (121U << 3) + (fp4_nv_bits(sum) & 31);
    fp4_nv_scale rounded = {wanted == wanted ? byte : 0x7F, sum - shifter};
    return rounded;
}

/* From the block's largest magnitude. With one level the tensor scale is 1. */
FP4_ANYWHERE fp4_nv_scale fp4_nv_block_scale(fp4_recipe recipe, float largest, float tensor_scale) {
    fp4_nv_scale scale;
    if (recipe == FP4_NV_MODELOPT) {
        float wanted = largest / (6 * tensor_scale);
        scale = fp4_nv_round_scale(wanted == 0 ? 1 : wanted, 0x1p-9F);
        scale.factor *= tensor_scale;
    } else if (recipe == FP4_NV_VLLM) {
        scale = fp4_nv_round_scale(tensor_scale * (largest * (1.0F / 6)), 0);
        float step = scale.factor * (1 / tensor_scale);
        scale.factor = step == 0 ? 0 : 1 / step;
    } else {
        float sixth = recipe == FP4_NV_TORCHAO_GLOBAL_CUDA ? largest * (1.0F / 6) : largest / 6;
        scale = fp4_nv_round_scale(sixth / tensor_scale, 0x1p-6F);
        scale.factor = 1 / tensor_scale / scale.factor;
    }
    return scale;
}

/* To [0, 1], and NaN to 0. The device does it within the instruction before. */
FP4_ANYWHERE float fp4_nv_saturate(float value) {
#ifdef __CUDA_ARCH__
    return __saturatef(value);
#else
    return value > 0 ? fminf(value, 1) : 0;
#endif
}

/* The code of a magnitude, in the low bits of 2^23. Codes rise by 4 from 0 to 2, by 2 from there
 * to 4, and by 1 to 6. At most one of the three parts is a fraction, and it is added to an even
 * count, so the adder rounds once, with ties to even. */
FP4_ANYWHERE uint32_t fp4_nv_count_steps(float magnitude) {
    float count = fmaf(fp4_nv_saturate(magnitude * 0.5F), 4, 0x1p23F);
    count = fmaf(fp4_nv_saturate(fmaf(magnitude, 0.5F, -1)), 2, count);
    return fp4_nv_bits(count + fp4_nv_saturate(fmaf(magnitude, 0.5F, -2)));
}

/* The codes of 8 values, which lie two to a word. */
FP4_ANYWHERE uint32_t fp4_nv_encode(fp4_recipe recipe, const uint32_t pairs[4], float factor) {
    int keeps_minus_zero = recipe != FP4_NV_MODELOPT && recipe != FP4_NV_VLLM;
    uint32_t magnitudes = 0, signs = 0;
#ifdef __CUDA_ARCH__
#pragma unroll
#endif
    for (int i = 7; i >= 0; i--) {
        float value = fp4_nv_float(i % 2 ? pairs[i / 2] & 0xFFFF0000 : pairs[i / 2] << 16);
        float scaled = recipe == FP4_NV_MODELOPT ? value / factor : value * factor;
        magnitudes = magnitudes * 16 + fp4_nv_count_steps(fabsf(scaled));
        if (keeps_minus_zero)
            signs = signs << 4 | fp4_nv_bits(scaled) >> 28;
        else if (scaled < 0)
            signs |= 8U << 4 * i;
    }
    /* The bits of 2^23 came along with each code. */
    return (magnitudes - fp4_nv_bits(0x1p23F) * 0x11111111U) | (signs & 0x88888888);
}

#endif
