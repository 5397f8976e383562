#include <criterion/criterion.h>
#include <inttypes.h>
#include <math.h>
#include <sched.h>
#include <string.h>

#include "experiments/harness/data/random.h"
#include "experiments/problems/parts/product.h"
#include "reference/gemm.h"

static fp4_inputs inputs;

static void release(void) {
    fp4_inputs_free(&inputs);
}

TestSuite(generate, .fini = release);

static fp4_product generate_drawn(fp4_problem problem, fp4_shape shape, fp4_data kind,
                                  uint64_t seed, int draw) {
    fp4_task task = {problem, shape, fp4_problem_describe(problem)->out_type, 1};
    release();
    cr_assert_eq(fp4_inputs_create(&(fp4_instance){.task = task}, &inputs, NULL), FP4_OK);
    cr_assert_eq(fp4_generate(&inputs, kind, seed, draw, NULL), FP4_OK);
    return fp4_inputs_product(&inputs, 0);
}

static fp4_product generate(fp4_problem problem, fp4_data kind) {
    return generate_drawn(problem, (fp4_shape){32, 48, 1024, 1}, kind, 1, 0);
}

static uint64_t mix(uint64_t sum, const void *bytes, int64_t count) {
    for (int64_t i = 0; bytes && i < count; i++)
        sum = (sum ^ ((const uint8_t *)bytes)[i]) * UINT64_C(0x100000001B3);
    return sum;
}

static uint64_t checksum(void) {
    int64_t k = inputs.instance.task.shape.k;
    uint64_t sum = mix(UINT64_C(0xCBF29CE484222325), inputs.host.args.a_bf16,
                       inputs.instance.task.shape.m * k * 2);
    for (int i = 0; i < fp4_inputs_operand_count(&inputs); i++) {
        fp4_drawn_operand operand = fp4_inputs_operand(&inputs, i);
        sum = mix(sum, operand.data, operand.rows * k / 2);
        sum = mix(sum, operand.scales, operand.rows * k / fp4_block_size(operand.format));
    }
    return mix(sum, inputs.host.args.factors,
               (fp4_inputs_operand_count(&inputs) - 1) * (int64_t)sizeof(float));
}

/* How often each scale byte and each code occurs. */
typedef struct census {
    int scales[256], codes[16];
    int least, most; /* of the scale bytes */
} census;

static census count_values(const fp4_matrix *matrix) {
    census found = {.least = 255};
    for (int64_t i = 0; i < matrix->rows * matrix->cols; i++) {
        uint8_t scale = matrix->scales[i / fp4_block_size(matrix->format)];
        found.codes[matrix->data[i / 2] >> (i % 2 * 4) & 15]++;
        found.scales[scale]++;
        found.least = scale < found.least ? scale : found.least;
        found.most = scale > found.most ? scale : found.most;
    }
    return found;
}

static int used(const int *counts, int first, int end) {
    int total = 0;
    for (int i = first; i < end; i++)
        total += counts[i] > 0;
    return total;
}

/* A change here makes old results unrepeatable from their seeds. */
Test(generate, gives_the_pinned_bytes_on_every_machine) {
    static const uint64_t pinned[][FP4_DATA_COUNT] = {
        {0xF9FB899ECAABE812, 0xDA42BC2C7A97B4DB, 0x289E9E17ECD07565, 0xEBAD866508C68CFF,
         0xF9FB899ECAABE812},
        {0xB65178EA6735DD5F, 0x91872BCA8C827DA4, 0x8258BF98FC95E13A, 0xEC10CACC29D01CC6,
         0x94F303DAFE7D071F},
        {0x2BA6B8026F0673C0, 0xC235BC012E8C662D, 0x672A4A023D3E10D1, 0x11FA3328CF05BD8C,
         0xE52E6CA62030821C}};
    for (fp4_problem problem = 0; (int)problem < FP4_COUNT(pinned); problem++) {
        for (fp4_data kind = 0; kind < FP4_DATA_COUNT; kind++) {
            generate(problem, kind);
            cr_expect_eq(checksum(), pinned[problem][kind], "%d %s: 0x%016" PRIX64, (int)problem,
                         fp4_data_name(kind), checksum());
        }
    }
}

Test(generate, depends_on_the_seed_and_the_draw_but_not_on_the_cores) {
    fp4_shape shape = {300, 304, 2048, 1};
    generate_drawn(FP4_MXFP4_MM, shape, FP4_DATA_OUTLIERS, 1, 0);
    uint64_t first = checksum();
    generate_drawn(FP4_MXFP4_MM, shape, FP4_DATA_OUTLIERS, 2, 0);
    cr_expect_neq(checksum(), first);
    generate_drawn(FP4_MXFP4_MM, shape, FP4_DATA_OUTLIERS, 1, 1);
    cr_expect_neq(checksum(), first);

    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    cr_assert_eq(sched_setaffinity(0, sizeof one, &one), 0);
    generate_drawn(FP4_MXFP4_MM, shape, FP4_DATA_OUTLIERS, 1, 0);
    cr_expect_eq(checksum(), first);
}

static double normal_tail(double x) {
    return erfc(x / sqrt(2));
}

static double student_tail(int freedom, double x) {
    double angle = atan(x / sqrt(freedom)), c = cos(angle);
    return 1 - 2 / M_PI * (angle + sin(angle) * (freedom == 3 ? c : c + 2 * c * c * c / 3));
}

Test(generate, bells_have_the_tails_of_their_closed_forms) {
    enum { DRAWS = 1 << 21 };
    static uint16_t values[DRAWS];
    static fp4_bell bell;
    static const float edges[] = {0.0625F, 0.5F, 1, 2, 4, 16, 64};
    for (int freedom = 0; freedom <= 5; freedom += freedom ? 2 : 3) {
        fp4_bell_init(&bell, freedom, 1);
        fp4_bell_draw(&bell, &(fp4_random){7}, values, DRAWS);
        for (int e = 0; e < FP4_COUNT(edges); e++) {
            int beyond[2] = {0, 0}, edge = fp4_bf16_round(edges[e]);
            for (int i = 0; i < DRAWS; i++)
                beyond[values[i] >> 15] += (values[i] & 0x7FFF) > edge;
            double x = edges[e] * (1 + 0x1p-8);
            double expected = DRAWS / 2.0 * (freedom ? student_tail(freedom, x) : normal_tail(x));
            for (int sign = 0; sign < 2; sign++)
                cr_expect_float_eq(beyond[sign], expected, 4.5 * sqrt(expected) + 0.5,
                                   "t(%d) beyond %g: %d, not %g", freedom, x, beyond[sign],
                                   expected);
        }
    }
}

Test(generate, contest_and_narrow_nvfp4_have_their_few_codes_and_no_factors) {
    fp4_product product = generate(FP4_NVFP4_DUAL, FP4_DATA_CONTEST);
    census found = count_values(&product.b[1]);
    cr_expect(used(found.codes, 0, 4) + used(found.codes, 8, 12) == 8 &&
              used(found.codes, 0, 16) == 8);
    cr_expect(found.most == 0x38 && !inputs.host.args.factors);

    product = generate(FP4_NVFP4_GEMM, FP4_DATA_CONTEST);
    found = count_values(&product.a);
    cr_expect(used(found.codes, 0, 16) == 16 && used(found.scales, 0, 256) == 4);
    cr_expect(found.scales[0] && found.scales[0x38] && found.scales[0x40] && found.scales[0x44]);

    product = generate(FP4_NVFP4_GEMM, FP4_DATA_NARROW);
    found = count_values(&product.b[0]);
    cr_expect(used(found.scales, 0, 256) == 16 && used(found.codes, 0, 16) == 8);
    cr_expect(fp4_e4m3_value((uint8_t)found.least) == 0.0625F && found.most == 0x38);
}

Test(generate, outliers_have_one_large_column_in_256) {
    generate(FP4_MXFP4_MM, FP4_DATA_OUTLIERS);
    int large[4] = {0};
    for (int col = 0; col < 1024; col++) {
        int rows = 0;
        for (int row = 0; row < 32; row++)
            rows += fabsf(fp4_bf16_value(inputs.host.args.a_bf16[row * 1024 + col])) > 20;
        large[col / 256] += rows > 16;
    }
    cr_expect_arr_eq(large, ((int[]){1, 1, 1, 1}), sizeof large);
}

Test(generate, wide_mxfp4_spans_its_scales_and_survives_quantizing) {
    fp4_product product = generate(FP4_MXFP4_MM, FP4_DATA_WIDE);
    for (int i = 0; i < 2; i++) {
        census found = count_values(i ? &product.a : product.b);
        cr_expect(found.least == 107 && found.most == 147 && used(found.codes, 0, 16) == 16);
    }
    static uint16_t again[32 * 1024];
    cr_assert_eq(fp4_dequantize(&product.a, FP4_BF16, again, 1, NULL), FP4_OK);
    cr_expect_arr_eq(again, inputs.host.args.a_bf16, sizeof again);
}

Test(generate, wide_nvfp4_spans_its_scales_and_has_sums_near_2) {
    fp4_product product = generate(FP4_NVFP4_GEMM, FP4_DATA_WIDE);
    census found = count_values(product.b);
    cr_expect(found.least == 1 && found.most == 126);
    double squares = 0;
    for (int i = 0; i < 32 * 48; i++)
        squares += pow(fp4_gemm_at(&product, i / 48, i % 48), 2) / (32 * 48);
    int exponent = 0;
    cr_expect(squares > 1 && squares < 16, "the mean square is %g", squares);
    cr_expect_eq(frexpf(inputs.host.args.factors[0], &exponent), 0.5F);
    generate(FP4_NVFP4_DUAL, FP4_DATA_WIDE);
    cr_expect_neq(inputs.host.args.factors[0], inputs.host.args.factors[1]);
}

Test(generate, special_mxfp4_keeps_to_the_range_that_kernels_take_and_reaches_its_ends) {
    fp4_product product = generate(FP4_MXFP4_MM, FP4_DATA_SPECIAL);
    for (int i = 0; i < 2; i++) {
        const fp4_matrix *matrix = i ? product.b : &product.a;
        census found = count_values(matrix);
        cr_expect(found.scales[0] && found.scales[77] && found.scales[177] && found.codes[8]);
        cr_expect_eq(used(found.scales, 1, 77) + used(found.scales, 178, 255), 0);
        cr_expect_eq(found.scales[255], i ? 32 : 0, "one NaN block, in B");
        int nonzero = 0;
        for (int64_t byte = 0; byte < matrix->rows * 512; byte++)
            nonzero += matrix->scales[byte / 16] == 0 && (matrix->data[byte] & 0x77);
        cr_expect_eq(nonzero, 0);
    }
}

Test(generate, special_has_every_tie_even_in_the_smallest_shape) {
    fp4_product product =
        generate_drawn(FP4_MXFP4_MM, (fp4_shape){1, 16, 64, 1}, FP4_DATA_SPECIAL, 5, 0);
    static const float ties[] = {0.25F, 0.75F, 1.25F, 1.75F, 2.5F, 3.5F, 5};
    for (int i = 0; i < 14; i++) {
        float tie = (i % 2 ? -1 : 1) * ties[i / 2] * fp4_e8m0_value(product.a.scales[0]);
        int found = 0;
        for (int col = 0; col < 32; col++)
            found |= fp4_bf16_value(inputs.host.args.a_bf16[col]) == tie;
        cr_expect(found, "no %g", tie);
    }
}

Test(generate, special_nvfp4_has_zero_subnormal_and_nan_scales) {
    fp4_product product = generate(FP4_NVFP4_DUAL, FP4_DATA_SPECIAL);
    census found = count_values(&product.b[1]);
    cr_expect(used(found.scales, 0, 8) == 8 && found.scales[0x7F] == 16 && found.most == 0x7F);
    cr_expect_lt(count_values(&product.a).most, 0x7F);
}

Test(generate, batches_and_the_two_weights_all_differ) {
    fp4_product first =
        generate_drawn(FP4_NVFP4_DUAL, (fp4_shape){2, 16, 64, 2}, FP4_DATA_NARROW, 1, 0);
    fp4_product second = fp4_inputs_product(&inputs, 1);
    cr_expect_arr_neq(first.a.data, second.a.data, 64);
    cr_expect_arr_neq(first.b[0].scales, second.b[0].scales, 64);
    cr_expect_arr_neq(first.b[0].data, first.b[1].data, 512);
}
