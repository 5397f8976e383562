/* The card's runtime against a stand-in for HIP, and the code that is compiled for the card. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#include "kernels/cdna4/cdna4.h"
#include "tests/support/shell.h"
#include "variants/registry.h"
#include "variants/tuning.h"

static fp4_device card;
static fp4_error error;
static fp4_plan plan;
static char root[4096];

static void use_stand_in(void) {
    shell_open();
    (void)snprintf(root, sizeof root, "%s/cdna4", getenv("PLUGINS"));
    setenv("ROCM_PATH", root, 1);
    unsetenv(FP4_CDNA4_VARIABLE);
}

TestSuite(cdna4_card, .init = use_stand_in, .fini = shell_close);

static void need_code_objects(void) {
    if (!*fp4_cdna4_card_compiler)
        cr_skip_test("this build had no compiler for gfx950");
}

static void *stand_in(const char *symbol) {
    char path[4200];
    (void)snprintf(path, sizeof path, "%s/lib/libamdhip64.so.7", root);
    return dlsym(dlopen(path, RTLD_NOW), symbol);
}

static void expect_trace(fp4_status status, const char *words) {
    char *trace = stand_in("stand_in_trace");
    cr_assert_eq(status, FP4_OK, "%s", error.text);
    cr_expect_str_eq(trace, words);
    *trace = '\0';
}

static fp4_status call(void *context, fp4_error *cause) {
    (void)context;
    return plan.variant->launch(&plan, &(fp4_args){.stream = card.stream}, cause);
}

static fp4_status plan_variant(const char *name, fp4_task task) {
    const fp4_variant *variant = fp4_variant_find(name);
    fp4_config config = fp4_config_preset(variant);
    return fp4_plan_create(variant, &card, &task, &config, &plan, &error);
}

Test(cdna4_card, holds_the_stream_times_by_both_protocols_and_leaves_no_handle_open) {
    need_code_objects();
    cr_assert_eq(fp4_cdna4_runtime.open(&card, &error), FP4_OK, "%s", error.text);
    const fp4_runtime *runtime = card.runtime;
    cr_assert(!card.is_model && card.units == 256);
    cr_expect_str_eq(card.driver, "HIP 7.1");
    cr_expect_float_eq(card.peak_ops_per_s, 10.07e15, 0.01e15);
    fp4_task task = {FP4_MXFP4_MM, {16, 2112, 7168, 1}, FP4_BF16, 0};
    expect_trace(plan_variant("mxfp4-mm/cdna4/auto", task), "");

    void *graph = NULL, *memory = NULL;
    double time = 0, rate = 0;
    expect_trace(runtime->record(&card, call, NULL, &graph, &error), "{ multiply add_parts } ");
    expect_trace(runtime->time_graph(&card, graph, 2, &time, &error),
                 "hold event graph graph event ");
    cr_expect_eq(time, 500);
    runtime->discard(&card, graph);
    expect_trace(runtime->time_cold(&card, call, NULL, &time, &error),
                 "hold fill event multiply add_parts event ");
    expect_trace(runtime->read(&card, &(fp4_span){root, 256}, 1, &error), "read_spans ");
    cr_expect_eq(runtime->measure_rate(&card, FP4_MXFP4, &rate, &error), FP4_OK);
    cr_expect_float_eq(rate, 4096.0 * 4096 * 4 * (2 * 16 * 16 * 128) / 500e-6, 1e6);
    cr_expect_eq(runtime->allocate(&card, INT64_C(1) << 50, &memory, &error), FP4_NO_MEMORY);
    fp4_cdna4_runtime.close(&card);
    cr_expect_eq(*(int *)stand_in("stand_in_handles"), 0);
}

Test(cdna4_card, finds_every_kernel_that_a_variant_launches_in_its_code_object) {
    need_code_objects();
    cr_assert_eq(fp4_cdna4_card_runtime.open(&card, &error), FP4_OK, "%s", error.text);
    for (const fp4_variant *const *variant = fp4_variants; *variant; variant++) {
        const char *name = (*variant)->name;
        fp4_task task = {
            *name == 'm' ? FP4_MXFP4_MM : FP4_NVFP4_DUAL, {3, 48, 192, 1}, FP4_BF16, 0};
        if (strstr(name, "/cdna4/"))
            cr_expect(plan_variant(name, task) == FP4_OK && call(NULL, &error) == FP4_OK, "%s: %s",
                      name, error.text);
    }
    card.runtime->close(&card);
}

Test(cdna4_card, gives_way_to_the_model_and_says_why_in_one_line) {
    EXPECT_TEXT(shell_run("STAND_IN=absent fp4lab list").out,
                "cdna4: cdna4-model (a model, so there are no times); no AMD GPU: HIP finds no "
                "device\n");
    EXPECT_TEXT(shell_run("STAND_IN=absent FP4LAB_CDNA4=card fp4lab list").out,
                "cdna4: no device (no AMD GPU: HIP finds no device)\n");
    EXPECT_TEXT(shell_run("FP4LAB_CDNA4=model fp4lab list").out, "cdna4: cdna4-model");
    EXPECT_TEXT(shell_run("FP4LAB_CDNA4=gpu fp4lab list").out, "is 'gpu', not card or model");
    need_code_objects();
    EXPECT_TEXT(shell_run("STAND_IN=other fp4lab list").out, "does not load gfx950 code");
}

Test(cdna4_card, auto_starts_from_the_rule_and_takes_a_tuning_table) {
    static const struct {
        fp4_shape shape;
        const char *choice;
    } cases[] = {{{4, 2880, 512, 1}, "03_fused"},
                 {{16, 3072, 1536, 1}, "02_shuffle_loads"},
                 {{16, 2112, 7168, 1}, "04_split_k waves=1 split=14"},
                 {{64, 7168, 2048, 1}, "05_lds_tiles"}};
    cr_assert_eq(fp4_cdna4_model_runtime.open(&card, &error), FP4_OK);
    fp4_task task = {.problem = FP4_MXFP4_MM, .out_type = FP4_BF16};
    for (int i = 0; i < FP4_COUNT(cases); i++) {
        task.shape = cases[i].shape;
        cr_assert_eq(plan_variant("mxfp4-mm/cdna4/auto", task), FP4_OK, "%s", error.text);
        EXPECT_TEXT(plan.note, cases[i].choice);
    }
    fp4_tuned entry = {"cdna4-model", "mxfp4-mm/cdna4/03_fused", task.shape, "waves=4", ""};
    FILE *table = fopen(shell_path("table.csv"), "w");
    if (table) {
        fp4_tuning_write(&(fp4_tuning){&entry, 1, 1}, table);
        (void)fclose(table);
    }
    setenv(FP4_TUNING_VARIABLE, shell_path("table.csv"), 1);
    cr_expect_eq(plan_variant("mxfp4-mm/cdna4/auto", task), FP4_OK, "%s", error.text);
    EXPECT_TEXT(plan.note, "03_fused waves=4, by your table");
    task.shape = (fp4_shape){4096, 4096, 4096, 1};
    cr_expect_eq(plan_variant("mxfp4-mm/cdna4/auto", task), FP4_UNSUPPORTED);
    EXPECT_TEXT(error.text, "slow on the model");
    card.runtime->close(&card);
}

Test(cdna4_card, code_has_the_fp4_instructions_wide_loads_and_no_spills) {
    need_code_objects();
    /* The counts in a kernel's loop: matrix instructions, conversions, 16-byte loads, and narrower
     * loads, which are of scales. Step 1 asks for bytes, so its loads are the compiler's affair. */
    static const char *const rows[] = {
        "mxfp4-mm/01_two_stage quantize_rows 0 16 4 0", "mxfp4-mm/01_two_stage multiply 1 0 ",
        "02_shuffle_loads quantize_shuffled 0 16 4 0",  "02_shuffle_loads multiply 8 0 8 2",
        "mxfp4-mm/03_fused multiply 4 32 12 1",         "04_split_k multiply 4 32 12 1",
        "05_lds_tiles quantize_shuffled 0 16 4 0",      "05_lds_tiles multiply 4 0 4 4",
        "nvfp4-dual/01_fused multiply 8 48 3 3"};
    const char *table = "tail -n +3 $PLUGINS/cdna4/gfx950.md | tr -d '|`'";
    const char *counts = shell_run("%s | awk '{ print $1, $2, $7, $8, $9, $10 }'", table).out;
    for (int i = 0; i < FP4_COUNT(rows); i++)
        EXPECT_TEXT(counts, rows[i]);
    cr_expect_str_empty(shell_run("%s | awk '$5 != 0 || $3 < 1 || $3 > 128'", table).out);
}
