/* The C operators on packed weights, on the CPU. */
#include "tests/reference/support.h"

#include "variants/operators.h"
#include "variants/registry.h"

static fp4_device cpu;

static void open_cpu(void) {
    FP4_REQUIRE_OK(fp4_device_open(FP4_HOST_CPU, &cpu, &error));
}

static void close_cpu(void) {
    fp4_device_close(&cpu);
}

TestSuite(packed_operators, .init = open_cpu, .fini = close_cpu);

static fp4_instance linear_of(fp4_format format, int64_t m, int64_t n, int64_t k) {
    fp4_problem problem = format == FP4_MXFP4 ? FP4_MXFP4_W4A16 : FP4_NVFP4_W4A16;
    return fp4_instance_of(&(fp4_task){problem, {m, n, k, 1}, FP4_BF16, 0});
}

/* A strip at a time, from the last. */
static uint8_t *packed(const fp4_matrix *b) {
    uint8_t *bytes = scratch_memory(fp4_packed_bytes(b->format, b->rows, b->cols));
    for (int64_t row = b->rows - FP4_STRIP_ROWS; row >= 0; row -= FP4_STRIP_ROWS) {
        fp4_matrix slice = {b->format,
                            FP4_STRIP_ROWS,
                            b->cols,
                            b->data + row * b->cols / 2,
                            b->scales + row * b->cols / fp4_block_size(b->format),
                            {0}};
        FP4_REQUIRE_OK(
            fp4_weights_pack(&cpu, &slice, (fp4_row_order){0}, row, b->rows, bytes, NULL, &error));
    }
    return bytes;
}

/* Under any signs and fractions, `binades` exponents from `least`. */
static uint16_t *random_bf16(fp4_random *random, int64_t count, int least, int binades) {
    uint16_t *bits = scratch_memory(2 * count);
    for (int64_t i = 0; i < count; i++) {
        uint64_t drawn = fp4_random_next(random);
        bits[i] = (uint16_t)((drawn & 0x807F) | (least + (drawn >> 32) % binades) << 7);
    }
    return bits;
}

static void expect_definition(const fp4_task *task, const fp4_linear_args *args, const char *note) {
    fp4_linear linear = fp4_linear_operands(task, args);
    for (int64_t i = 0; i < task->shape.m * task->shape.n; i++)
        FP4_REQUIRE(identical(fp4_load(FP4_BF16, args->base.c, i),
                              fp4_linear_at(&linear, i / task->shape.n, i % task->shape.n)),
                    "%s: output %ld", note, (long)i);
}

Test(packed_operators, are_exact_under_every_scale_in_every_vector_width) {
    enum { M = 9, N = 48, K = 160 };
    static const struct {
        fp4_format format;
        int least, most, least_exponent, binades;
    } cases[] = {{FP4_MXFP4, 127, 127, 127, 1}, {FP4_MXFP4, 0, 254, 0, 255},
                 {FP4_MXFP4, 0, 3, 240, 15},    {FP4_MXFP4, 250, 255, 0, 3},
                 {FP4_MXFP4, 100, 150, 0, 256}, {FP4_NVFP4, 0, 128, 100, 60},
                 {FP4_NVFP4, 0, 9, 127, 2},     {FP4_NVFP4, 128, 128, 254, 1}};
    fp4_random random = {1};
    for (int i = 0; i < 2 * FP4_COUNT(cases); i++) {
        int c = i / 2;
        draft b = random_draft(&random, cases[c].format, N, K, cases[c].least, cases[c].most);
        if (cases[c].most == 254) { /* the least scale beside the greatest, and alone in use */
            memset(b.data + 16, 0, K / 2 - 16);
            memcpy(b.scales, (uint8_t[]){0, 254}, 2);
        }
        fp4_instance instance = linear_of(cases[c].format, M, N, K);
        fp4_linear_args args = {{.a_bf16 = random_bf16(&random, (int64_t)M * K,
                                                       cases[c].least_exponent, cases[c].binades),
                                 .b = {{b.data, b.scales}},
                                 .factors = i % 2 ? (float[]){3, 0.5F, -0x1p-100F} : NULL,
                                 .c = scratch_memory(2L * M * N)},
                                packed(&b.matrix),
                                i % 2 ? random_bf16(&random, N, 120, 10) : NULL,
                                c % 2};
        const fp4_variant *step =
            fp4_variant_find(cases[c].format == FP4_MXFP4 ? "mxfp4-w4a16/cpu/03_packed"
                                                          : "nvfp4-w4a16/cpu/03_packed");
        for (int bits = 128; bits <= 512; bits *= 2) {
            fp4_operator op = {.blocked_offset = -1};
            if (fp4_plan_create_for(step, &cpu, &instance, &(fp4_config){{bits}}, &op.plan, NULL)) {
                cr_assert_gt(bits, 128);
                continue;
            }
            op.workspace_bytes = op.plan.workspace_bytes + FP4_ALIGNMENT;
            args.base.workspace =
                memset(scratch_memory(op.workspace_bytes), 0xFF, op.workspace_bytes);
            FP4_REQUIRE_OK(fp4_operator_run(&op, &args.base, &error));
            expect_definition(&instance.task, &args, step->name);
        }
    }
}

Test(packed_operators, need_only_packed_weights_and_take_no_tokens) {
    fp4_random random = {2};
    draft b = random_draft(&random, FP4_NVFP4, 32, 48, 30, 70);
    fp4_instance instance = linear_of(FP4_NVFP4, 3, 32, 48);
    fp4_operator op;
    FP4_REQUIRE_OK(fp4_operator_create_for(&cpu, &instance, FP4_READS_PACKED_B, &op, &error));
    fp4_linear_args args = {.base = {.a_bf16 = random_bf16(&random, 3L * 48, 120, 10),
                                     .c = scratch_memory(2L * 3 * 32),
                                     .workspace = scratch_memory(op.workspace_bytes)}};
    FP4_REQUIRE_REFUSAL(fp4_operator_run(&op, &args.base, &error), "packed is missing");
    args.packed = packed(&b.matrix);
    FP4_REQUIRE_OK(fp4_operator_run(&op, &args.base, &error));
    args.base.b[0] = (fp4_operand){.data = b.data, .scales = b.scales};
    expect_definition(&instance.task, &args, op.plan.note);
    args.base.factors = (float[]){1, INFINITY};
    FP4_REQUIRE_REFUSAL(fp4_operator_run(&op, &args.base, &error), "must be finite");

    instance.task.shape.m = 0;
    FP4_REQUIRE_OK(fp4_operator_create_for(&cpu, &instance, FP4_READS_PACKED_B, &op, &error));
    cr_expect_eq(op.workspace_bytes, 0);
    FP4_REQUIRE_OK(fp4_operator_run(&op, &(fp4_linear_args){0}.base, &error));
    instance.task.shape.k = 40;
    FP4_REQUIRE_REFUSAL(fp4_operator_create_for(&cpu, &instance, FP4_READS_PACKED_B, &op, &error),
                        "K is 40");
}

Test(packed_operators, refuse_a_slice_that_does_not_fit) {
    draft b = blank_draft(FP4_MXFP4, 32, 32);
    uint8_t *bytes = scratch_memory(fp4_packed_bytes(FP4_MXFP4, 48, 32));
    fp4_row_order order = {0};
    FP4_REQUIRE_REFUSAL(fp4_weights_pack(&cpu, &b.matrix, order, 32, 48, bytes, NULL, &error),
                        "not within");
    FP4_REQUIRE_REFUSAL(fp4_weights_pack(&cpu, &b.matrix, order, 8, 48, bytes, NULL, &error),
                        "multiples of 16");
    FP4_REQUIRE_REFUSAL(
        fp4_weights_unpack(&cpu, &b.matrix, order, 0, 48, NULL, b.data, b.scales, NULL, &error),
        "are missing");
}
