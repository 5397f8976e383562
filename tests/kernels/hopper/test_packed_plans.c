/* The plans of the weight-only and mixture-of-experts ladders, without a card. */
#include "tests/kernels/hopper/planning.h"

#include "kernels/hopper/moe/plans.h"
#include "kernels/hopper/plan/clusters.h"
#include "support/line.h"
#include "support/sizes.h"

static int64_t up_to(fp4_random *random, int64_t most) {
    return 1 + (int64_t)(fp4_random_next(random) % (uint64_t)most);
}

static fp4_device some_card(int round) {
    const fp4_device cards[] = {card("H100", 90, 132, 227), card("A100", 80, 108, 163),
                                card("H100 PCIe", 90, 114, 227), card("RTX 5090", 120, 170, 99)};
    return cards[round % FP4_COUNT(cards)];
}

static fp4_plan auto_plan(fp4_device *device, fp4_problem problem, fp4_shape shape,
                          const char *options) {
    fp4_instance instance = instance_of(problem, shape, options);
    fp4_plan plan;
    FP4_REQUIRE_OK(plan_instance(device, "auto", &instance, "", &plan, &error));
    return plan;
}

Test(hopper_linear_plans, cover_the_product_and_fit_every_card) {
    fp4_random random = {1};
    for (int round = 0; round < 200; round++) {
        fp4_device device = some_card(round);
        fp4_shape s = {up_to(&random, round % 3 ? 64 : 5000), 16 * up_to(&random, 2000),
                       32 * up_to(&random, 500), 1};
        fp4_plan plan =
            auto_plan(&device, round % 5 % 2 ? FP4_NVFP4_W4A16 : FP4_MXFP4_W4A16, s, "");
        fp4_linear_tiling t = fp4_linear_plan_of(&plan).tiling;
        cr_expect_geq((int64_t)t.token_tiles * t.tile_tokens, s.m, "%s", plan.note);
        cr_expect_geq((int64_t)t.col_tiles * t.cols, s.n, "%s", plan.note);
        cr_expect_geq((int64_t)t.split * t.part_stages * t.depth, s.k, "%s", plan.note);
        cr_expect_leq(t.shared_bytes, device.shared_bytes, "%s", plan.note);
        cr_expect_leq(plan.workspace_bytes, INT64_C(4) * device.units * t.tokens * t.cols);
        if (s.m <= 64) /* or the operator would queue more than one launch */
            cr_expect_eq(plan.state_bytes, 0, "%s", plan.note);
    }
}

Test(hopper_linear_plans, that_are_invariant_cut_k_alike_for_any_number_of_tokens) {
    fp4_random random = {2};
    for (int round = 0; round < 24; round++) {
        fp4_device device = some_card(round);
        fp4_shape shape = {1, 16 * up_to(&random, 1000), 32 * up_to(&random, 500), 1};
        int64_t first_cut = 0;
        for (; shape.m < 6000; shape.m = 3 * shape.m + 1) {
            fp4_plan plan = auto_plan(&device, FP4_MXFP4_W4A16, shape, "invariant=1");
            fp4_linear_tiling t = fp4_linear_plan_of(&plan).tiling;
            int64_t cut = fp4_min((int64_t)t.part_stages * t.depth, shape.k);
            first_cut = first_cut ? first_cut : cut;
            FP4_REQUIRE(cut == first_cut && t.along == 1 && !t.shared_tiles, "%s", plan.note);
        }
    }
}

/* An H100 holds 39 clusters of three blocks, and 2560 columns are 40 of the narrowest tiles. */
Test(hopper_linear_plans, leave_no_cluster_waiting_for_a_second_wave) {
    fp4_device device = some_card(0);
    cr_assert_eq(fp4_usable_sms(&device, 3), 117);
    for (int64_t m = 1; m <= 64; m *= 2) {
        for (int invariant = 0; invariant <= 1; invariant++) {
            fp4_plan plan = auto_plan(&device, FP4_MXFP4_W4A16, (fp4_shape){m, 2560, 3584, 1},
                                      invariant ? "invariant=1" : "");
            fp4_linear_tiling t = fp4_linear_plan_of(&plan).tiling;
            int resident = t.shared_bytes <= fp4_shared_of_one(device.shared_bytes, 2) ? 2 : 1;
            cr_expect_leq(t.blocks, resident * fp4_usable_sms(&device, t.split), "%s", plan.note);
        }
    }
}

/* On small integers f32 is exact, so a replay is wrong only if it takes a stage twice or never. */
Test(hopper_linear_replays, take_every_stage_of_k_once) {
    static const char *const plans[][2] = {{"01_plain", "along=4 across=1"},
                                           {"02_packed", "tokens=8 along=2"},
                                           {"04_split_k", "tokens=16 along=2 split=3"},
                                           {"05_stream_k", "tokens=128 across=1 stream_k=1"}};
    enum { M = 130, N = 208, K = 1760 };
    fp4_random random = {5};
    uint16_t *a = scratch_memory(sizeof *a * M * K);
    for (int64_t i = 0; i < (int64_t)M * K; i++)
        fp4_store(FP4_BF16, a, i, (float)up_to(&random, 9) - 5);
    fp4_linear linear = {.a = {.values = a, .type = FP4_BF16, .rows = M, .cols = K},
                         .b = random_draft(&random, FP4_MXFP4, N, K, 127, 127).matrix,
                         .out_type = FP4_F32};
    fp4_instance instance = instance_of(FP4_MXFP4_W4A16, (fp4_shape){M, N, K, 1}, "");
    for (int i = 0; i < 3 * FP4_COUNT(plans); i++) {
        fp4_device device = card("untuned", 90, (const int[]){3, 7, 132}[i % 3], 227);
        fp4_plan plan;
        FP4_REQUIRE_OK(
            plan_instance(&device, plans[i / 3][0], &instance, plans[i / 3][1], &plan, &error));
        for (int at = 0; at < M * N; at += 97)
            FP4_REQUIRE(fp4_replay_linear(&plan, &linear, at / N, at % N) ==
                            fp4_linear_at(&linear, at / N, at % N),
                        "%s, output %d", plans[i / 3][0], at);
    }
}

Test(hopper_moe_plans, gather_in_a_kernel_of_its_own_only_for_wide_and_busy_experts) {
    fp4_device device = some_card(0);
    static const struct {
        fp4_shape shape;
        const char *options;
        int gathers;
    } cases[] = {{{64, 2880, 2880, 32}, "top=4", 0},
                 {{256, 2880, 2880, 32}, "top=4", 1},
                 {{4096, 2880, 2880, 32}, "top=4", 1},
                 {{1024, 512, 2048, 256}, "top=8", 0},
                 {{4096, 512, 2048, 256}, "top=8", 0}};
    for (int i = 0; i < FP4_COUNT(cases); i++) {
        fp4_plan plan = auto_plan(&device, FP4_MXFP4_MOE, cases[i].shape, cases[i].options);
        cr_expect_eq(fp4_moe_plan_of(&plan).tiling.gathers, cases[i].gathers, "%s", plan.note);
    }
}

Test(hopper_moe_plans, fit_every_card_in_a_workspace_that_is_linear_in_the_pairs) {
    fp4_random random = {4};
    for (int round = 0; round < 400; round++) {
        fp4_device device = some_card(round);
        fp4_shape s = {up_to(&random, round % 3 ? 8 : 5000), 32 * up_to(&random, 100),
                       32 * up_to(&random, 250), 22 + up_to(&random, 490)};
        int top = (int)up_to(&random, 22);
        fp4_plan plan = auto_plan(&device, round % 5 % 2 ? FP4_NVFP4_MOE : FP4_MXFP4_MOE, s,
                                  fp4_linef("top=%d", top).text);
        fp4_moe_tiling t = fp4_moe_plan_of(&plan).tiling;
        cr_expect_leq(fp4_max(t.shared_bytes[0], t.shared_bytes[1]), device.shared_bytes);
        cr_expect_leq(plan.workspace_bytes, (s.m * top + 32) * (4 * s.k + 2 * s.n + 64), "%s",
                      plan.note);
        cr_expect_eq(plan.state_bytes, 0);
    }
}

/* They start on whichever SMs the first product leaves first, and stay there. */
Test(hopper_moe_plans, leave_no_room_for_the_second_products_blocks_to_pile_up) {
    fp4_device device = some_card(0);
    fp4_instance instance = instance_of(FP4_MXFP4_MOE, (fp4_shape){16, 2880, 2880, 32}, "top=4");
    for (int across = 1; across <= 2; across++) {
        fp4_plan plan;
        FP4_REQUIRE_OK(plan_instance(&device, "03_gathering", &instance,
                                     fp4_linef("second=%d", across).text, &plan, &error));
        fp4_moe_tiling t = fp4_moe_plan_of(&plan).tiling;
        cr_expect_gt(t.blocks[1], device.units);
        cr_expect_eq((228 << 10) / (t.shared_bytes[1] + 1024) * device.units, t.blocks[1]);
    }
}

Test(hopper_moe_plans, by_rule_take_the_step_that_is_made_for_the_tokens) {
    static const struct {
        int64_t tokens, width;
        const char *step;
    } cases[] = {{1, 512, "05_by_token"},
                 {1, 2880, "04_unsorted"},
                 {8, 2880, "04_unsorted"},
                 {32, 2880, "03_gathering"},
                 {4096, 2880, "02_grouped"}};
    fp4_device device = card("untuned", 90, 132, 227);
    for (int i = 0; i < FP4_COUNT(cases); i++) {
        fp4_plan plan = auto_plan(&device, FP4_MXFP4_MOE,
                                  (fp4_shape){cases[i].tokens, cases[i].width, 2880, 32}, "top=4");
        cr_expect_str_eq(strrchr(plan.variant->name, '/') + 1, cases[i].step);
    }
}
