/* The card's runtime, against a stand-in for HIP that runs the kernels on the model. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#include "kernels/cdna4/card/hip.h"
#include "tests/plugins/cdna4/stand_in.h"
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

static fp4_status call(void *args, fp4_error *cause) {
    return plan.variant->launch(&plan, args, cause);
}

static fp4_status plan_variant(const char *name, fp4_task task) {
    const fp4_variant *variant = fp4_variant_find(name);
    fp4_config config = fp4_config_preset(variant);
    return fp4_plan_create(variant, &card, &task, &config, &plan, &error);
}

static const fp4_runtime *open_card(void) {
    need_code_objects();
    cr_assert_eq(fp4_cdna4_runtime.open(&card, &error), FP4_OK, "%s", error.text);
    cr_assert(!card.is_model && card.units == 256);
    return card.runtime;
}

Test(cdna4_card, holds_the_stream_times_by_both_protocols_and_leaves_no_handle_open) {
    const fp4_runtime *runtime = open_card();
    cr_expect_str_eq(card.driver, "HIP 7.1");
    cr_expect_float_eq(card.peak_ops_per_s, 10.07e15, 0.01e15);
    fp4_task task = {FP4_MXFP4_MM, {1, 16, 64, 1}, FP4_BF16, 0};
    expect_trace(plan_variant("mxfp4-mm/cdna4/04_split_k", task), "");

    void *graph = NULL, *memory = NULL;
    expect_trace(runtime->allocate(&card, 1024, &memory, &error), "");
    expect_trace(runtime->fill(&card, memory, 0, 1024, &error), "fill ");
    fp4_args args = {.a_bf16 = memory,
                     .b = {{.shuffled_data = memory, .shuffled_scales = memory}},
                     .c = memory,
                     .workspace = memory,
                     .stream = card.stream};
    double time = 0, rate = 0, call_us = 2 * STAND_IN_KERNEL_US + 3 * STAND_IN_BLOCK_US;
    expect_trace(runtime->record(&card, call, &args, &graph, &error), "{ multiply add_parts } ");
    expect_trace(runtime->time_graph(&card, graph, 2, &time, &error),
                 "hold event graph graph event ");
    cr_expect_float_eq(time, 2 * call_us, 0.01);
    runtime->discard(&card, graph);
    expect_trace(runtime->time_cold(&card, call, &args, &time, &error),
                 "hold fill event multiply add_parts event ");
    cr_expect_float_eq(time, call_us, 0.01);
    expect_trace(runtime->read(&card, &(fp4_span){memory, 1024}, 1, &error), "read_spans ");
    cr_expect_eq(runtime->measure_rate(&card, FP4_MXFP4, &rate, &error), FP4_OK);
    double seconds = 1e-6 * (STAND_IN_KERNEL_US + 1024 * STAND_IN_BLOCK_US);
    cr_expect_float_eq(rate * seconds / (4096.0 * 4096 * 4 * (2 * 16 * 16 * 128)), 1, 1e-6);

    args.a_bf16 += 512;
    cr_expect_eq(call(&args, &error), FP4_OK);
    cr_expect_eq(runtime->finish(&card, &error), FP4_DEVICE_ERROR);
    EXPECT_TEXT(error.text, "HIP failed while running a kernel: an illegal memory access");
    runtime->release(&card, memory);
    cr_expect_eq(runtime->allocate(&card, INT64_C(1) << 50, &memory, &error), FP4_NO_MEMORY);
    fp4_cdna4_runtime.close(&card);
    cr_expect_eq(*(int *)stand_in("stand_in_handles"), 0);
}

static fp4_status wait_and_refuse(void *context, fp4_error *cause) {
    (void)context;
    (void)card.runtime->finish(&card, NULL);
    return fp4_fail(cause, FP4_INVALID, "it waited");
}

Test(cdna4_card, takes_a_spoiled_capture_as_a_device_error) {
    void *graph = NULL;
    cr_expect_eq(open_card()->record(&card, wait_and_refuse, NULL, &graph, &error),
                 FP4_DEVICE_ERROR);
    cr_expect_str_eq(error.text, "it waited");
    fp4_cdna4_runtime.close(&card);
}

Test(cdna4_card, benchmarks_every_variant_by_both_protocols) {
    need_code_objects();
    shell_result result = shell_run("fp4lab bench --variant '*/cdna4/*' --shape 3x16x64 "
                                    "--protocol stream,single --seconds 0.001 --csv rows.csv");
    cr_assert_eq(result.status, 0, "%s%s", result.out, result.err);
    const fp4_rows *rows = shell_rows("rows.csv");
    int fused_rows = 0;
    for (const fp4_row *row = rows->items; row < rows->items + rows->count; row++) {
        cr_expect_str_eq(row->device, "Stand-in");
        cr_expect(row->median_us > STAND_IN_KERNEL_US && row->math_floor_us > 0, "%s", result.out);
        cr_expect_float_eq(row->read_floor_us, STAND_IN_KERNEL_US + STAND_IN_BLOCK_US, 0.01);
        if (strcmp(row->variant, "mxfp4-mm/cdna4/03_fused") != 0)
            continue;
        cr_expect_eq(row->verdict, FP4_EXACT);
        cr_expect_float_eq(row->median_us, STAND_IN_KERNEL_US + STAND_IN_BLOCK_US, 0.01);
        fused_rows++;
    }
    cr_expect_eq(fused_rows, 2);
}

/* By the stand-in's clock one launch of the fewest blocks is fastest. */
Test(cdna4_card, tune_replaces_the_rule_of_auto) {
    need_code_objects();
    const char *check = "fp4lab check --variant mxfp4-mm/cdna4/auto --shape 1x80x1536 --data "
                        "contest --csv rows.csv";
    cr_assert_eq(shell_run("%s", check).status, 0);
    EXPECT_TEXT(shell_rows("rows.csv")->items->note, "02_shuffle_loads waves=1, by rule");
    shell_result result = shell_run("fp4lab tune --variant 'mxfp4-mm/cdna4/0[23]*' --shape "
                                    "1x80x1536 --config waves=4 --seconds 0.1 -o table.csv");
    cr_assert_eq(result.status, 0, "%s%s", result.out, result.err);
    cr_assert_eq(shell_run("%s --tuning table.csv", check).status, 0);
    EXPECT_TEXT(shell_rows("rows.csv")->items->note, "03_fused waves=4, by your table");
}

Test(cdna4_card, tells_a_plugin_for_the_model_what_to_set) {
    need_code_objects();
    shell_result result = shell_run("fp4lab check --plugin $PLUGINS/cdna4/nothing.so --variant "
                                    "'*/mine' --shape 1x16x64 --data contest");
    cr_expect_eq(result.status, 1);
    EXPECT_TEXT(result.out, "FP4LAB_CDNA4=model");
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

Test(cdna4_card, runtime_is_found_where_rocm_10_puts_it) {
    cr_assert_eq(shell_run("mkdir rocm && ln -s \"$ROCM_PATH\" rocm/core-10.0").status, 0);
    setenv("ROCM_PATH", shell_path("rocm"), 1);
    fp4_hip hip;
    cr_assert_eq(fp4_hip_load(&hip, &error), FP4_OK, "%s", error.text);
    cr_expect_eq((void *)hip.hipGetErrorString, stand_in("hipGetErrorString"));
}

/* The loaded one is empty, so that taking it shows. */
Test(cdna4_card, runtime_that_is_already_loaded_comes_before_the_installed_one) {
    shell_result made =
        shell_run("cc -shared -Wl,-soname,libamdhip64.so.7 -x c /dev/null -o torch.so");
    cr_assert_eq(made.status, 0, "%s", made.err);
    cr_assert_not_null(dlopen(shell_path("torch.so"), RTLD_NOW));
    fp4_hip hip;
    cr_expect_eq(fp4_hip_load(&hip, &error), FP4_UNSUPPORTED);
    EXPECT_TEXT(error.text, "libamdhip64.so.7 lacks");
}

Test(cdna4_card, compiler_is_found_where_rocm_10_puts_it) {
    char *script = realpath("mk/scripts/hip-clang.sh", NULL);
    shell_result result = shell_run("bin=rocm/core-10.0/lib/llvm/bin && mkdir -p $bin && "
                                    "printf '#!/bin/sh\\ncat >/dev/null\\n' >$bin/clang++ && "
                                    "chmod +x $bin/clang++ && ROCM_PATH=rocm sh '%s'",
                                    script);
    free(script);
    cr_expect_str_eq(result.out, "rocm/core-10.0/lib/llvm/bin/clang++\n");
}
