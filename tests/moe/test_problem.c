
#include "experiments/harness/check/buffers.h"
#include "experiments/harness/check/case.h"
#include "kernels/packed.h"
#include "reference/moe/parts.h"
#include "tests/moe/planted.h"
#include "tests/support/shell.h"

TestSuite(moe_problem, .init = shell_open, .fini = shell_close);

/* A change here makes old results unrepeatable from their seeds. */
Test(moe_problem, the_data_has_the_pinned_bytes_on_every_machine) {
    static const uint64_t pinned[] = {0xA12D78E9BD754149, 0x7E1C3E16D36404C7};
    for (int i = 0; i < FP4_COUNT(pinned); i++) {
        uint64_t sum = 0;
        for (fp4_data kind = 0; kind < FP4_DATA_COUNT; kind++) {
            fp4_shape shape = {9, 96, 160, kind == FP4_DATA_OUTLIERS ? 140 : 5};
            const fp4_inputs *inputs =
                generate_inputs(FP4_MXFP4_MOE + i, shape, "routing=skewed", kind, 1);
            const fp4_buffer_spec *each = fp4_buffers_of(&inputs->instance);
            for (; each->name; each++) {
                const void *bytes = fp4_args_get(&inputs->host.args, each->place);
                if (bytes)
                    sum = 3 * sum + fp4_digest(bytes, fp4_plain_bytes(each, &inputs->instance));
            }
        }
        cr_expect_eq(sum, pinned[i], "%d: 0x%016llX", i, (unsigned long long)sum);
    }
}

static int64_t *count_tokens(const fp4_moe *moe) {
    int64_t *counts = scratch_memory(8 * moe->experts);
    for (int64_t pair = 0; pair < moe->x.rows * moe->top; pair++)
        if (moe->ids[pair] >= 0)
            counts[moe->ids[pair]]++;
    return counts;
}

Test(moe_problem, a_routing_touches_just_the_experts_that_the_floor_counts) {
    static const int64_t tokens[] = {1, 4, 16, 64, 1024}, uniform[] = {8, 31, 102, 222, 256};
    for (int trial = 0; trial < 2 * FP4_COUNT(tokens); trial++) {
        fp4_shape shape = {tokens[trial / 2], 16, 16, 256};
        const char *options = trial % 2 ? "top=8 routing=skewed" : "top=8";
        fp4_moe moe = generate_layer(FP4_NVFP4_MOE, shape, options, FP4_DATA_CONTEST, trial);
        int64_t *counts = count_tokens(&moe), touched = 0, busiest = 0;
        for (int expert = 0; expert < 256; expert++) {
            touched += counts[expert] > 0;
            busiest = counts[expert] > busiest ? counts[expert] : busiest;
        }
        const fp4_instance *instance =
            &generate_inputs(FP4_NVFP4_MOE, shape, options, FP4_DATA_CONTEST, 1)->instance;
        cr_expect_eq(fp4_instance_bytes(instance), touched * 3 * 16 * 9 + shape.m * (32 + 64));
        cr_expect_eq(fp4_instance_operations(instance), shape.m * 8 * 6 * 16 * 16);
        cr_expect(trial % 2 || touched == uniform[trial / 2], "%d", (int)touched);
        cr_expect(shape.m < 1024 || (trial % 2 ? busiest > 600 : busiest < 64));
        cr_expect_leq(busiest, shape.m);
    }
}

Test(moe_problem, special_data_has_every_hard_routing) {
    const fp4_inputs *inputs =
        generate_inputs(FP4_MXFP4_MOE, (fp4_shape){12, 32, 32, 6}, "", FP4_DATA_SPECIAL, 1);
    const int32_t *ids = fp4_args_get(&inputs->host.args, offsetof(fp4_moe_args, ids));
    int minus_one = 0, outside = 0, repeats = 0, empty = 1, on_the_last = 0;
    for (int token = 0; token < 12; token++) {
        int count = 0;
        for (int slot = 0; slot < 4; slot++, ids++) {
            minus_one += *ids == -1;
            outside += *ids < -1 || *ids >= 6;
            empty &= *ids != 1;
            count += *ids == 5;
        }
        repeats += count > 1;
        on_the_last += count > 0;
    }
    cr_expect(minus_one && outside && repeats && empty);
    cr_expect_eq(on_the_last, 11); /* the other token has no expert at all */
}

Test(moe_problem, f32_cannot_round_either_product_of_narrow_data) {
    for (int trial = 0; trial < 2; trial++) {
        fp4_moe moe =
            generate_layer(FP4_MXFP4_MOE + trial, (fp4_shape){1, 2880, 2880, 1},
                           trial ? "top=1 activation=relu2" : "top=1", FP4_DATA_NARROW, 1);
        float *scales = scratch_memory(4L * 5760);
        uint16_t y[2880], hidden[2880];
        FP4_REQUIRE_OK(fp4_moe_layer(&moe, y, hidden, 0, &error));
        fp4_linear products[] = {fp4_expert_product(&moe, &moe.gate_up, 0, moe.x, scales),
                                 fp4_expert_product(&moe, &moe.down, 0,
                                                    (fp4_floats){FP4_BF16, 1, 2880, hidden},
                                                    scratch_memory(4L * 2880))};
        for (int i = 0; i < 2; i++) {
            fp4_expected *expected = NULL;
            const fp4_interval *allowed = NULL;
            FP4_REQUIRE_OK(fp4_linear_expected_create(&products[i], 0, &expected, &error));
            FP4_REQUIRE_OK(fp4_expected_envelope(expected, &allowed, &error));
            for (int64_t col = 0; col < products[i].b.rows; col++)
                FP4_REQUIRE(allowed[col].low == allowed[col].high, "trial %d, product %d", trial,
                            i);
            fp4_expected_destroy(expected);
        }
    }
}

Test(moe_problem, the_packed_stack_alternates_gate_and_up_in_either_order) {
    for (int trial = 0; trial < 2; trial++) {
        fp4_case *test = scratch_memory(sizeof *test);
        test->inputs = *generate_inputs(FP4_MXFP4_MOE, (fp4_shape){1, 32, 64, 3}, "",
                                        trial ? FP4_DATA_WIDE : FP4_DATA_OUTLIERS, 1);
        FP4_REQUIRE_OK(fp4_case_complete(test, &error));
        const fp4_instance *instance = &test->inputs.instance;
        fp4_moe moe = fp4_moe_operands(instance, (const fp4_moe_args *)&test->inputs.host);
        int index = 0;
        while (strcmp(fp4_buffers_of(instance)[index].name, "first.packed") != 0)
            index++;
        uint8_t data[3 * 64][32], scales[3 * 64][2];
        FP4_REQUIRE_OK(fp4_unpack(&moe.gate_up.matrix, (fp4_row_order){0}, 0, 3L * 64,
                                  test->parts[index].host[0], *data, *scales, &error));
        cr_expect_eq(moe.interleaved, !trial);
        cr_expect_arr_eq(data[2 * 64 + 2 * 5 + 1],
                         moe.gate_up.matrix.data + (2L * 64 + fp4_moe_gate_rows(&moe, 5).up) * 32,
                         32);
        fp4_case_free(test);
    }
}

Test(moe_problem, a_suites_line_has_options_which_the_command_overrides) {
    shell_write("suite.txt", "2x32x32x3 TOP=2 activation=relu2\nnvfp4-moe 2x32x32x3 top=4\n"
                             "nvfp4-moe 2x32x32x3\n");
    shell_result result =
        shell_run("fp4lab check --variant '*/cpu/auto' --suite ./suite.txt --data "
                  "special --option routing=skewed --csv rows.csv");
    cr_assert_eq(result.status, 0, "%s%s", result.out, result.err);
    const fp4_rows *rows = shell_rows("rows.csv");
    cr_assert_eq(rows->count, 3);
    cr_expect_str_eq(rows->items[0].options,
                     "top=2 activation=relu2 limit=0 routing=skewed invariant=1");
    cr_expect_eq(rows->items[0].verdict, FP4_EXACT);
    shell_expect_refusal("fp4lab check --shape 'nvfp4-moe 2x32x32x3 top=33'", "top takes 1..32");
    shell_expect_refusal("fp4lab check --shape 'mxfp4-moe 2x48x32x3'", "must be a multiple of 32");
}
