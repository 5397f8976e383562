/* Planning needs only a device's description, so these run without a card. */
#include "tests/kernels/hopper/planning.h"

#include "experiments/suites/suite.h"
#include "kernels/hopper/plan/fold.h"
#include "kernels/hopper/plan/schedule.h"
#include "support/line.h"
#include "variants/auto.h"
#include "variants/tuning.h"

static fp4_task task_of(fp4_problem problem, fp4_shape shape) {
    return (fp4_task){problem, shape, fp4_problem_describe(problem)->out_type, 1};
}

static fp4_status plan_step(fp4_device *device, const char *step, fp4_task task,
                            const char *settings, fp4_plan *plan, fp4_error *error) {
    fp4_instance instance = fp4_instance_of(&task);
    return plan_instance(device, step, &instance, settings, plan, error);
}

Test(hopper_plans, of_auto_cover_k_and_fit_the_card_on_every_built_in_shape) {
    fp4_suite *suite = scratch_memory(sizeof *suite);
    for (const fp4_builtin_suite *builtin = fp4_builtin_suites; builtin->name; builtin++)
        FP4_REQUIRE_OK(fp4_suite_add(suite, builtin->name, &error));
    fp4_device device = card("untuned", 90, 114, 227);
    for (const fp4_suite_item *item = suite->items; item < suite->items + suite->count; item++) {
        if (item->problem > FP4_NVFP4_GEMM)
            continue;
        fp4_plan plan;
        FP4_REQUIRE_OK(
            plan_step(&device, "auto", task_of(item->problem, item->shape), "", &plan, &error));
        fp4_tiling tiling = fp4_tiling_of(&plan);
        cr_expect_geq(tiling.part_steps * tiling.warp_parts * tiling.block_parts, fp4_steps(&plan));
        cr_expect_lt(tiling.inbox_offset, tiling.shared_bytes);
        if (!strstr(plan.variant->name, "short") && !strstr(plan.variant->name, "preloaded"))
            cr_expect_leq(tiling.inbox_offset + fp4_inbox_bytes(&tiling, fp4_products(&plan)),
                          tiling.shared_bytes - FP4_BARRIER_BYTES);
        cr_expect_leq(tiling.shared_bytes, device.shared_bytes);

        /* A in 16 bits, in whole tiles and steps, a few bytes for each row of A and B, and the
         * sums that blocks hand over. */
        fp4_shape s = item->shape;
        int64_t rows = s.l * fp4_round_up(s.m, tiling.tokens);
        cr_expect_leq(plan.workspace_bytes, rows * (2 * fp4_round_up(s.k, FP4_STEP) + 8) + s.n +
                                                16 + fp4_handover_bytes(&plan, &tiling));
    }
}

Test(hopper_plans, of_every_committed_tuning_entry_still_exist) {
    fp4_tuning table = {0};
    for (const char *const *text = fp4_builtin_tunings; *text; text++)
        FP4_REQUIRE_OK(fp4_tuning_parse(*text, &table, &error));
    cr_assert_gt(table.count, 0);
    for (const fp4_tuned *entry = table.items; entry < table.items + table.count; entry++) {
        char problem_name[32];
        char step[64];
        if (sscanf(entry->variant, "%31[^/]/hopper/%63s", problem_name, step) != 2)
            continue;
        fp4_problem problem;
        fp4_plan plan;
        fp4_device device = card(entry->device, 90, 132, 227);
        FP4_REQUIRE_OK(fp4_problem_find(problem_name, &problem, &error));
        int length = (int)strcspn(entry->config, ";");
        const char *options = entry->config + length + (entry->config[length] == ';');
        fp4_instance instance = instance_of(problem, entry->shape, options);
        FP4_REQUIRE_OK(plan_instance(&device, step, &instance,
                                     fp4_linef("%.*s", length, entry->config).text, &plan, &error));
        FP4_REQUIRE_OK(plan_instance(&device, "auto", &instance, "", &plan, &error));
        cr_expect_str_neq(step, "09_int8", "its speed is a bet on the data");
        cr_expect_str_eq(plan.variant->name, entry->variant);
    }
    fp4_tuning_free(&table);
}

Test(hopper_plans, by_rule_take_the_step_that_is_made_for_the_shape) {
    static const struct {
        fp4_shape shape;
        const char *step;
    } cases[] = {
        {{4, 2880, 512, 1}, "10_short"},       {{1, 8192, 8192, 1}, "11_decode"},
        {{16, 2112, 7168, 1}, "12_preloaded"}, {{64, 7168, 2048, 1}, "08_wgmma"},
        {{32, 8192, 8192, 1}, "08_wgmma"},     {{4096, 4096, 4096, 1}, "13_stream_k"},
    };
    fp4_device device = card("untuned", 90, 132, 227);
    for (int i = 0; i < FP4_COUNT(cases); i++) {
        fp4_plan plan;
        FP4_REQUIRE_OK(
            plan_step(&device, "auto", task_of(FP4_MXFP4_MM, cases[i].shape), "", &plan, &error));
        cr_expect_str_eq(strrchr(plan.variant->name, '/') + 1, cases[i].step);
    }
}

Test(hopper_plans, before_sm_90_use_mma_sync_without_overlap_and_an_unconfirmed_model) {
    fp4_device device = card("A100", 80, 108, 163);
    fp4_task task = task_of(FP4_MXFP4_MM, (fp4_shape){64, 4096, 4096, 1});
    fp4_plan plan;
    cr_expect_eq(plan_step(&device, "08_wgmma", task, "", &plan, NULL), FP4_UNSUPPORTED);
    FP4_REQUIRE_OK(plan_step(&device, "auto", task, "", &plan, &error));
    cr_expect_str_eq(plan.variant->name, "mxfp4-mm/hopper/06_slabs");
    cr_expect(plan.unconfirmed_model && !plan.overlaps);
}

Test(hopper_plans, before_sm_90_have_a_step_for_nvfp4_gemm_too) {
    fp4_device device = card("RTX 4090", 89, 128, 99);
    fp4_task task = task_of(FP4_NVFP4_GEMM, (fp4_shape){64, 4096, 4096, 2});
    fp4_plan plan;
    FP4_REQUIRE_OK(plan_step(&device, "auto", task, "", &plan, &error));
    cr_expect_str_eq(plan.variant->name, "nvfp4-gemm/hopper/05_direct");
}

Test(hopper_plans, overlap_only_when_asked_and_the_weights_are_constant) {
    fp4_device device = card("untuned", 90, 132, 227);
    fp4_task task = task_of(FP4_NVFP4_DUAL, (fp4_shape){256, 512, 256, 1});
    fp4_plan plan;
    FP4_REQUIRE_OK(plan_step(&device, "auto", task, "", &plan, &error));
    cr_expect(plan.overlaps);
    FP4_REQUIRE_OK(plan_step(&device, "auto", task, "overlap=0", &plan, &error));
    cr_expect_not(plan.overlaps);
    task.constant_weights = 0;
    FP4_REQUIRE_OK(plan_step(&device, "auto", task, "", &plan, &error));
    cr_expect_not(plan.overlaps);
}

Test(hopper_plans, sum_in_one_order_whether_or_not_the_weights_are_constant) {
    fp4_random random = {3};
    fp4_device device = card("untuned", 90, 132, 227);
    for (int round = 0; round < 45; round++) {
        fp4_shape shape = {1 + (int64_t)(fp4_random_next(&random) % 130),
                           64 * (1 + (int64_t)(fp4_random_next(&random) % 64)),
                           256 * (1 + (int64_t)(fp4_random_next(&random) % 28)), 1};
        fp4_task task = round ? task_of((fp4_problem)(round % 3), shape)
                              : task_of(FP4_MXFP4_MM, (fp4_shape){17, 2112, 7168, 1});
        fp4_plan constant, changing;
        FP4_REQUIRE_OK(plan_step(&device, "auto", task, "", &constant, &error));
        task.constant_weights = 0;
        FP4_REQUIRE_OK(plan_step(&device, "auto", task, "", &changing, &error));
        cr_expect_str_eq(constant.note, changing.note, "the note has the step and its parameters");
    }
}

static fp4_tiling prefetching(fp4_task task, const char *settings) {
    fp4_device device = card("untuned", 90, 132, 227);
    fp4_plan plan;
    const char *step = task.problem == FP4_MXFP4_MM ? "14_prefetched" : "04_prefetched";
    FP4_REQUIRE_OK(plan_step(&device, step, task, settings, &plan, &error));
    return fp4_tiling_of(&plan);
}

Test(hopper_plans, prefetch_all_the_weights_and_their_padded_scales) {
    fp4_tiling mx = prefetching(task_of(FP4_MXFP4_MM, (fp4_shape){8, 272, 576, 1}), "");
    cr_expect_eq(mx.prefetched_codes, 272 * 288);
    cr_expect_eq(mx.prefetched_scales, 512 * 24);
    fp4_tiling nv = prefetching(task_of(FP4_NVFP4_GEMM, (fp4_shape){8, 144, 320, 3}), "");
    cr_expect_eq(nv.prefetched_codes, 3 * 144 * 160);
    cr_expect_eq(nv.prefetched_scales, 3 * 256 * 20);
}

Test(hopper_plans, prefetch_nothing_unless_the_call_overlaps) {
    fp4_task task = task_of(FP4_MXFP4_MM, (fp4_shape){64, 7168, 2048, 1});
    cr_expect_eq(prefetching(task, "overlap=0").prefetched_codes, 0);
    task.constant_weights = 0;
    cr_expect_eq(prefetching(task, "").prefetched_codes, 0);
}

Test(hopper_plans, decline_with_the_reason) {
    static const struct {
        const char *step, *settings, *words;
        fp4_shape shape;
    } cases[] = {
        {"01_plain", "", "too slow", {4096, 4096, 4096, 1}},
        {"07_resident", "tokens=16 split=1", "shared memory", {16, 64, 16384, 1}},
        {"08_wgmma", "across=4 along=2", "threads", {16, 64, 1024, 1}},
        {"08_wgmma", "", "M is too large", {FP4_MAX_DIMENSION, 16, 64, 1}},
        {"10_short", "", "K up to 512", {16, 64, 576, 1}},
        {"11_decode", "tokens=16 split=1", "shared memory", {16, 64, 16384, 1}},
        {"12_preloaded", "wide=3 across=12", "shared memory", {16, 4096, 16384, 1}},
        {"12_preloaded", "wide=3 across=1", "sixteens", {16, 64, 4096, 1}},
        {"12_preloaded", "wide=2 across=1 along=4", "too few steps", {16, 64, 128, 1}},
        {"13_stream_k", "", "32 bits", {16, 16, FP4_MAX_DIMENSION, 1}},
        {"14_prefetched", "", "a fifth of L2, 10240 KiB", {16, 8192, 4096, 1}},
        {"09_int8", "", "int32", {16, 16, FP4_FOLD_MOST_K + 64, 1}},
    };
    fp4_device device = card("untuned", 90, 132, 227);
    for (int i = 0; i < FP4_COUNT(cases); i++) {
        fp4_plan plan;
        fp4_error error = {""};
        fp4_task task = task_of(FP4_MXFP4_MM, cases[i].shape);
        cr_expect_eq(plan_step(&device, cases[i].step, task, cases[i].settings, &plan, &error),
                     FP4_UNSUPPORTED);
        cr_expect_not_null(strstr(error.text, cases[i].words), "%s", error.text);
    }
}

static fp4_status plan_with_a_typo(fp4_plan *plan, fp4_choices *choices, fp4_error *error) {
    (void)error;
    plan->tile_rows = fp4_chosen(choices, "token");
    return FP4_OK;
}

Test(hopper_plans, fail_if_they_read_a_parameter_that_the_step_lacks) {
    fp4_plan plan = {.variant = fp4_variant_find("mxfp4-mm/hopper/04_fused")};
    fp4_config config = fp4_config_preset(plan.variant);
    fp4_error error = {""};
    cr_expect_eq(fp4_plan_by_rule(&plan, &config, plan_with_a_typo, &error), FP4_INVALID);
    cr_expect_str_eq(error.text, "mxfp4-mm/hopper/04_fused has no parameter 'token'");
}

Test(hopper_plans, with_a_tile_that_no_kernel_has_do_not_launch) {
    static const char *const steps[] = {"04_fused", "06_slabs", "07_resident", "10_short",
                                        "11_decode"};
    fp4_device device = card("untuned", 90, 132, 227);
    for (int i = 0; i < FP4_COUNT(steps); i++) {
        fp4_plan plan;
        fp4_task task = task_of(FP4_MXFP4_MM, (fp4_shape){16, 64, 256, 1});
        FP4_REQUIRE_OK(plan_step(&device, steps[i], task, "", &plan, &error));
        fp4_tiling tiling = fp4_tiling_of(&plan);
        tiling.tokens = 24;
        memcpy(plan.details, &tiling, sizeof tiling);
        fp4_error error = {""};
        cr_expect_eq(plan.variant->launch(&plan, &(fp4_args){0}, &error), FP4_INVALID);
        cr_expect_str_eq(error.text, "no kernel was compiled for this tile size");
    }
}

Test(hopper_schedule, deals_every_step_and_leaves_no_block_idle) {
    fp4_random random = {11};
    for (int round = 0; round < 2000; round++) {
        int64_t sizes[5];
        for (int i = 0; i < FP4_COUNT(sizes); i++)
            sizes[i] = 1 + (int64_t)(fp4_random_next(&random) % 40);
        fp4_shape shape = {37 * sizes[0], 112 * sizes[1], 64 * sizes[2], 1 + sizes[3] / 30};
        fp4_device device = card("untuned", 90, (int)(4 * sizes[4]), 227);
        fp4_plan plan;
        FP4_REQUIRE(plan_step(&device, "08_stream_k", task_of(FP4_NVFP4_DUAL, shape),
                              "across=2 stages=4 early=1 deal=1", &plan, NULL) == FP4_OK,
                    "round %d", round);
        fp4_tiling t = fp4_tiling_of(&plan);
        int64_t whole = fp4_tiles(&plan, t.tokens, t.cols) / shape.l - t.dealt_tiles;
        int64_t dealt_steps = (int64_t)t.dealt_tiles * fp4_steps(&plan);
        FP4_REQUIRE(whole >= 0 && t.blocks * shape.l <= device.units, "round %d", round);
        FP4_REQUIRE((int64_t)t.blocks * t.run_steps >= dealt_steps, "round %d loses steps", round);
        FP4_REQUIRE(whole >= t.blocks || (int64_t)(t.blocks - 1) * t.run_steps < dealt_steps,
                    "round %d has an idle block", round);
    }
}

/* With one scale for all, f32 sums are exact in any order, so a replay is wrong only if it takes a
 * step twice or not at all. */
Test(hopper_replays, take_every_step_of_k_once) {
    static const char *const plans[][2] = {{"13_stream_k", "across=1 deal=1"},
                                           {"12_preloaded", "wide=2 across=2 along=2 split=2"},
                                           {"11_decode", "along=3 split=2"}};
    fp4_random random = {5};
    fp4_shape shape = {130, 208, 1728, 1};
    fp4_product product = {
        .a = random_draft(&random, FP4_MXFP4, shape.m, shape.k, 127, 127).matrix,
        .b = {random_draft(&random, FP4_MXFP4, shape.n, shape.k, 127, 127).matrix},
        .out_type = FP4_F32};
    const float *exact = exact_outputs(&product);
    for (int i = 0; i < 3 * FP4_COUNT(plans); i++) {
        fp4_device device = card("untuned", 90, (const int[]){3, 7, 132}[i % 3], 227);
        fp4_plan plan;
        FP4_REQUIRE_OK(plan_step(&device, plans[i / 3][0], task_of(FP4_MXFP4_MM, shape),
                                 plans[i / 3][1], &plan, &error));
        for (int64_t at = 0; at < shape.m * shape.n; at += 37)
            FP4_REQUIRE(plan.variant->replay(&plan, &product, at / shape.n, at % shape.n) ==
                            exact[at],
                        "%s, output %d", plans[i / 3][0], (int)at);
    }
}

/* Whether a row of two blocks folds, against a row of ones, as either operand. */
static int folds(uint8_t first_scale, uint8_t second_scale, uint8_t second_code) {
    draft row = blank_draft(FP4_MXFP4, 1, 64);
    set_code(&row, 0, 0, 7);
    set_code(&row, 0, 63, second_code);
    row.scales[0] = first_scale;
    row.scales[1] = second_scale;
    int as_a = fp4_product_folds(&(fp4_product){.a = row.matrix, .b = {row_of_ones(2)}});
    cr_expect_eq(fp4_product_folds(&(fp4_product){.a = row_of_ones(2), .b = {row.matrix}}), as_a);
    return as_a;
}

Test(hopper_fold, takes_three_steps_of_scale_not_counting_zero_blocks) {
    cr_expect(folds(130, 127, 1));
    cr_expect_not(folds(131, 127, 1));
    cr_expect(folds(131, 0, 0));
    cr_expect(folds(131, 200, 8), "-0 is zero");
    cr_expect_not(folds(127, 255, 0), "a NaN scale counts even on zeros");
    cr_expect(folds(77, 77, 1) && folds(177, 177, 1));
    cr_expect_not(folds(76, 77, 1) || folds(178, 177, 1));
}
