/* The number formats, one value at a time. Every rounding is to nearest, ties to even. */
#ifndef FP4_REFERENCE_FORMATS_H
#define FP4_REFERENCE_FORMATS_H

#include <stdint.h>

#include "support/status.h"

FP4_BEGIN_C

/* E2M1 codes, with an E8M0 scale per 32 of them or an E4M3 scale per 16. */
typedef enum fp4_format { FP4_MXFP4, FP4_NVFP4 } fp4_format;

/* Types of unquantized tensors. FP4_F64 is for input only. */
typedef enum fp4_dtype { FP4_BF16, FP4_F16, FP4_F32, FP4_F64 } fp4_dtype;

int fp4_block_size(fp4_format format);
const char *fp4_format_name(fp4_format format); /* "mxfp4", "nvfp4" */
int fp4_dtype_size(fp4_dtype type);
const char *fp4_dtype_name(fp4_dtype type); /* "bf16", "f16", "f32", "f64" */

float fp4_e2m1_value(uint8_t code);
uint8_t fp4_e2m1_round(float value); /* saturates at 6, keeps the sign bit; NaN gives 0 */
float fp4_e8m0_value(uint8_t byte);  /* 2^(byte-127); 255 is NaN */
float fp4_e4m3_value(uint8_t byte);  /* 0x7F and 0xFF are NaN */
uint8_t fp4_e4m3_round(float value); /* NaN, and what rounds past 448, give NaN */
float fp4_scale_value(fp4_format format, uint8_t byte);

float fp4_bf16_value(uint16_t bits);
uint16_t fp4_bf16_round(float value);
float fp4_f16_value(uint16_t bits);
uint16_t fp4_f16_round(float value);
float fp4_dtype_value(fp4_dtype type, uint32_t bits); /* of bf16, f16 or f32 */

/* Element `index` of an array of `type`, at any alignment. Narrowing rounds once. */
float fp4_load(fp4_dtype type, const void *array, int64_t index);
void fp4_store(fp4_dtype type, void *array, int64_t index, float value);

FP4_END_C
#endif
