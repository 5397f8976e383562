#include "tests/reference/support.h"

#include <math.h>

#include "reference/blocks.h"

static const float e2m1[] = {0, 0.5F, 1, 1.5F, 2, 3, 4, 6};

/* The index of the nearest of ascending `values`, with ties to the even index. */
static int nearest(const float *values, int count, float magnitude) {
    int index = 0;
    for (; index + 1 < count; index++) {
        float midpoint = (values[index] + values[index + 1]) / 2;
        if (magnitude < midpoint || (magnitude == midpoint && index % 2 == 0))
            break;
    }
    return index;
}

static float e4m3_magnitude(int c) {
    return c < 8 ? (float)c / 512 : ldexpf((float)(8 + c % 8), c / 8 - 10);
}

/* Every bf16 and f16 value, and the f32 on either side of it. */
static float probe(int index) {
    uint16_t bits = (uint16_t)index;
    float value = index >> 16 & 1 ? fp4_f16_value(bits) : fp4_bf16_value(bits);
    return index >> 17 == 0 ? value : nextafterf(value, index >> 17 == 1 ? INFINITY : -INFINITY);
}

enum { PROBES = 6 << 16 };

Test(formats, every_16_bit_value_rounds_to_the_nearest_e2m1_code) {
    for (int i = 0; i < PROBES; i++) {
        float x = probe(i);
        int want = isnan(x) ? 0 : nearest(e2m1, 8, fabsf(x)) + (signbit(x) ? 8 : 0);
        FP4_REQUIRE(fp4_e2m1_round(x) == want, "%a", x);
    }
}

Test(formats, every_16_bit_value_rounds_to_the_nearest_e4m3_byte) {
    float values[128];
    for (int c = 0; c < 128; c++)
        values[c] = e4m3_magnitude(c);
    for (int i = 0; i < PROBES; i++) {
        float x = probe(i);
        int want = isnan(x) ? 0x7F : nearest(values, 128, fabsf(x)) + (signbit(x) ? 128 : 0);
        FP4_REQUIRE(fp4_e4m3_round(x) == want, "%a", x);
    }
}

Test(formats, every_code_and_scale_byte_has_its_value) {
    for (uint8_t code = 0; code < 16; code++) {
        cr_assert(identical(fp4_e2m1_value(code), code < 8 ? e2m1[code] : -e2m1[code - 8]));
        cr_assert_eq(fp4_doubled_codes[code], 2 * fp4_e2m1_value(code));
    }
    for (int byte = 0; byte < 256; byte++) {
        float e4m3 = byte % 128 == 127 ? NAN : e4m3_magnitude(byte % 128);
        float want[] = {[FP4_MXFP4] = byte == 255 ? NAN : ldexpf(1, byte - 127),
                        [FP4_NVFP4] = byte < 128 ? e4m3 : -e4m3};
        for (fp4_format format = FP4_MXFP4; format <= FP4_NVFP4; format++) {
            cr_assert(identical(fp4_scale_value(format, (uint8_t)byte), want[format]));
            cr_assert(identical((float)fp4_scale_table(format)[byte], want[format]));
        }
    }
}

Test(formats, the_ends_of_the_scale_formats_are_numbers) {
    cr_assert_eq(fp4_e8m0_value(0), 0x1p-127F);
    cr_assert_eq(fp4_e4m3_value(0x7E), 448);
    cr_assert_eq(fp4_e4m3_value(0x01), 0x1p-9F);
}

Test(formats, every_f16_has_its_value) {
    for (int bits = 0; bits < 1 << 16; bits++) {
        int field = bits >> 10 & 31, fraction = bits & 1023;
        float want = ldexpf((float)(field ? 1024 + fraction : 2 * fraction), field - 25);
        if (field == 31)
            want = fraction ? NAN : INFINITY;
        FP4_REQUIRE(identical(fp4_f16_value((uint16_t)bits), bits >> 15 ? -want : want), "%x",
                    bits);
    }
}

static void check_midpoints(float (*value)(uint16_t), uint16_t (*round)(float), uint16_t infinity) {
    for (uint16_t bits = 0; bits < infinity; bits++) {
        float step =
            bits + 1 < infinity ? value(bits + 1) - value(bits) : value(bits) - value(bits - 1);
        float midpoint = value(bits) + step / 2;
        FP4_REQUIRE(round(value(bits)) == bits && round(nextafterf(midpoint, 0)) == bits &&
                        round(midpoint) == bits + bits % 2 &&
                        round(-midpoint) == 0x8000 + bits + bits % 2 &&
                        round(nextafterf(midpoint, INFINITY)) == bits + 1,
                    "%x", bits);
    }
    cr_assert_eq(round(INFINITY), infinity);
    cr_assert(isnan(value(round(fp4_bits_float(0x7F800001)))));
}

Test(formats, every_midpoint_of_bf16_and_f16_rounds_to_even) {
    check_midpoints(fp4_bf16_value, fp4_bf16_round, 0x7F80);
    check_midpoints(fp4_f16_value, fp4_f16_round, 0x7C00);
}

Test(formats, arrays_may_have_any_alignment) {
    char bytes[25] = {0};
    for (fp4_dtype type = FP4_BF16; type <= FP4_F64; type++) {
        fp4_store(type, bytes + 1, 2, -1.5F);
        cr_assert_eq(fp4_load(type, bytes + 1, 2), -1.5F);
    }
}

Test(formats, any_stretch_of_a_row_gives_code_times_scale) {
    fp4_random random = {1};
    for (int trial = 0; trial < 2000; trial++) {
        fp4_format format = (fp4_format)(trial % 2);
        fp4_matrix matrix = random_draft(&random, format, 2, 96, 0, 255).matrix;
        int first = fp4_random_below(&random, 96), count = fp4_random_below(&random, 97 - first);
        float *values = scratch_memory(4 * count);
        fp4_matrix_values(&matrix, 1, first, count, values);
        for (int i = 0, at = 96 + first; i < count; i++, at++) {
            float code = fp4_e2m1_value(matrix.data[at / 2] >> at % 2 * 4 & 15);
            float scale = fp4_scale_value(format, matrix.scales[at / fp4_block_size(format)]);
            FP4_REQUIRE(identical(values[i], code * scale), "trial %d", trial);
        }
    }
}
