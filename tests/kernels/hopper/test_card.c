/* The mxfp4-mm kernels, called as an application calls them, on operands that no kind of data has.
 * Skipped without a card. */
#include "tests/reference/support.h"

#include <math.h>
#include <pthread.h>

#include "variants/auto.h"
#include "variants/registry.h"

static fp4_device device;

static void close_card(void) {
    if (device.context)
        device.runtime->close(&device);
}

TestSuite(hopper_card, .fini = close_card);

typedef struct operands {
    int64_t m, n, k;
    uint16_t *a;
    draft b;
} operands;

/* Zeros, to be filled. */
static operands open_card(int64_t m, int64_t n, int64_t k) {
    fp4_error error = {""};
    if (fp4_runtime_find("hopper")->open(&device, &error) != FP4_OK)
        cr_skip_test("%s", error.text);
    return (operands){m, n, k, scratch_memory(2 * m * k), blank_draft(FP4_MXFP4, n, k)};
}

static void *uploaded(const void *host, int64_t bytes) {
    void *memory = NULL;
    if (bytes == 0)
        return NULL;
    FP4_REQUIRE_OK(device.runtime->allocate(&device, bytes, &memory, &error));
    FP4_REQUIRE_OK(device.runtime->upload(&device, memory, host ? host : scratch_memory(bytes),
                                          bytes, &error));
    return memory;
}

static void *uploaded_as(fp4_layout layout, const uint8_t *plain, int64_t rows, int64_t cols) {
    fp4_extent extent = {rows, cols, 1};
    int64_t bytes = 0;
    FP4_REQUIRE_OK(fp4_layout_bytes(layout, extent, &bytes, &error));
    uint8_t *shuffled = scratch_memory(bytes);
    FP4_REQUIRE_OK(fp4_layout_to(layout, extent, plain, 0xFF, shuffled, &error));
    return uploaded(shuffled, bytes);
}

typedef struct call {
    const fp4_plan *plan;
    const fp4_args *args;
    fp4_status status;
    fp4_error error;
} call;

static void *launch(void *context) {
    call *job = context;
    job->status = job->plan->variant->launch(job->plan, job->args, &job->error);
    return NULL;
}

/* As a server's workers do. The launch is then the thread's first call to CUDA. */
static void launch_from_a_new_thread(const fp4_plan *plan, const fp4_args *args) {
    call job = {.plan = plan, .args = args};
    pthread_t thread;
    cr_assert_eq(pthread_create(&thread, NULL, launch, &job), 0);
    cr_assert_eq(pthread_join(thread, NULL), 0);
    cr_assert_eq(job.status, FP4_OK, "%s: %s", plan->variant->name, job.error.text);
}

static void expect_exact(const operands *in, const char *name, const char *settings) {
    const fp4_variant *variant = fp4_variant_find(name);
    fp4_task task = {FP4_MXFP4_MM, {in->m, in->n, in->k, 1}, FP4_BF16, 0};
    fp4_config config = fp4_config_preset(variant);
    fp4_plan plan;
    FP4_REQUIRE_OK(fp4_config_parse(variant, settings, &config, &error));
    fp4_status planned = fp4_plan_create(variant, &device, &task, &config, &plan, NULL);
    if (planned == FP4_UNSUPPORTED && device.architecture < 90)
        return;
    cr_assert_eq(planned, FP4_OK, "%s", name);

    int64_t outputs = in->m * in->n;
    fp4_args args = {
        .a_bf16 = uploaded(in->a, 2 * in->m * in->k),
        .b = {{uploaded(in->b.data, in->n * in->k / 2), uploaded(in->b.scales, in->n * in->k / 32),
               uploaded_as(FP4_AITER_WEIGHT, in->b.data, in->n, in->k / 2),
               uploaded_as(FP4_AITER_SCALES, in->b.scales, in->n, in->k / 32)}},
        .c = uploaded(NULL, 2 * outputs),
        .workspace = uploaded(NULL, plan.workspace_bytes),
        .state = uploaded(NULL, plan.state_bytes),
        .stream = device.stream};
    uint16_t *got = scratch_memory(2 * outputs);
    launch_from_a_new_thread(&plan, &args);
    FP4_REQUIRE_OK(device.runtime->download(&device, got, args.c, 2 * outputs, &error));

    fp4_product product = {.b = {in->b.matrix}, .out_type = FP4_BF16};
    fp4_floats a = {FP4_BF16, in->m, in->k, in->a};
    FP4_REQUIRE_OK(fp4_quantize(FP4_MX_EVEN, &a, NULL, scratch_memory(in->m * in->k / 2),
                                scratch_memory(in->m * in->k / 32), &product.a, 1, &error));
    const uint16_t *expected = exact_outputs(&product);
    for (int64_t i = 0; i < outputs; i++) {
        float want = fp4_bf16_value(expected[i]);
        float have = fp4_bf16_value(got[i]);
        FP4_REQUIRE(have == want || (isnan(have) && isnan(want)), "%s %s: output %d is %a, not %a",
                    name, settings, (int)i, (double)have, (double)want);
    }
}

static void expect_every_step_exact(const operands *in) {
    for (const fp4_variant *const *variant = fp4_variants; *variant; variant++)
        if (strstr((*variant)->name, "mxfp4-mm/hopper/") && fp4_is_step(*variant) &&
            (in->k <= 512 || !strstr((*variant)->name, "short")))
            expect_exact(in, (*variant)->name, "");
}

/* Values of either sign from 0.5 to 2, against any codes under scale 1. */
static void fill_ordinary(operands *in) {
    fp4_random random = {3};
    for (int64_t i = 0; i < in->m * in->k; i++)
        in->a[i] = (uint16_t)((fp4_random_next(&random) & 0x80FF) | 0x3F00);
    in->b = random_draft(&random, FP4_MXFP4, in->n, in->k, 127, 127);
}

Test(hopper_card, gives_a_row_of_nan_for_a_block_of_a_that_mx_even_cannot_scale) {
    operands in = open_card(9, 48, 320);
    fill_ordinary(&in);
    const uint16_t unscalable[] = {0x7FC0, 0xFFC1, 0x7F80, 0xFF80, 0x7F60};
    for (int64_t row = 0; row < FP4_COUNT(unscalable); row++)
        in.a[row * in.k + 71 * row + 2] = unscalable[row];
    expect_every_step_exact(&in);
}

/* Each block has 6 scales first, and then 31 of the bf16 values from -7 to 7 scales. The weights
 * are the identity, so the outputs are A as it was rounded. */
Test(hopper_card, rounds_every_bf16_value_to_the_grid_as_mx_even_does) {
    enum { SMALLEST = 0x3D00, SEVEN = 0x40E0, COUNT = 2 * (SEVEN - SMALLEST), K = 256 };
    static const int exponents[] = {-50, 0, 50};
    operands in = open_card(INT64_C(8) * FP4_COUNT(exponents), K, K);
    for (int64_t col = 0; col < K; col++)
        set_code(&in.b, col, col, 2);
    for (int64_t i = 0, next = 0; i < in.m * K; i++) {
        int value = i % 32 == 0 ? 0x40C0 : SMALLEST + (int)(next++ % COUNT) / 2;
        in.a[i] = (uint16_t)(value + 128 * exponents[i / K / 8] + (next % 2) * 0x8000);
    }
    expect_every_step_exact(&in);
}

Test(hopper_card, ignores_the_scale_of_a_zero_block_of_b) {
    operands in = open_card(9, 48, 2112);
    fill_ordinary(&in);
    for (int64_t block = 0; block < in.n * in.k / 32; block += 5) {
        memset(in.b.data + 16 * block, block % 2 ? 0x88 : 0, 16);
        in.b.scales[block] = (uint8_t)(block % 3 ? 77 + block % 101 : 0);
    }
    expect_every_step_exact(&in);
}

/* Sums of 2^25 + 2^17 + d units, for d from -1 to 1: a bf16 midpoint and its neighbours, which f32
 * cannot tell apart. The longer K also makes a token more than the fold reads at once. */
Test(hopper_card, rounds_an_int8_sum_past_2_to_the_24_only_once) {
    operands in = open_card(2, 16, 20480);
    const int64_t fours = 8192 + 32; /* each product of 4 and 4 is 64 times 64 units */
    const int64_t last = in.k - 1;
    for (int64_t row = 0; row < in.m; row++) {
        float sign = row ? -1 : 1;
        for (int64_t k = 0; k < fours; k++)
            in.a[row * in.k + k] = fp4_bf16_round(4 * sign);
        in.a[row * in.k + last - 1] = fp4_bf16_round(0.5f); /* sets the last block's scale */
        in.a[row * in.k + last] = fp4_bf16_round(sign / 16);
    }
    for (int64_t col = 0; col < in.n; col++) {
        for (int64_t k = 0; k < fours; k++)
            set_code(&in.b, col, k, 6);
        set_code(&in.b, col, last, (const uint8_t[]){0, 1, 9}[col % 3]);
        in.b.scales[(col + 1) * in.k / 32 - 1] = 124;
    }
    expect_exact(&in, "mxfp4-mm/hopper/09_int8", "along=1 split=1");
    expect_exact(&in, "mxfp4-mm/hopper/09_int8", "along=2 split=3");
}
