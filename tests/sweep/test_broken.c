/* The tester's own test: each broken kernel gets a FAIL that says why, and the sweep goes on. */
#include <math.h>
#include <stdio.h>
#include <unistd.h>

#include "tests/plugins/faults.h"
#include "tests/support/shell.h"

TestSuite(broken, .init = shell_open, .fini = shell_close);

typedef struct conviction {
    int fault;
    const char *words;
} conviction;

/* Runs the faults and then the correct kernel in one sweep, one row each. */
static void expect_convictions(const char *command, const char *plugin, const conviction *expected,
                               int count) {
    char faults[128] = "";
    for (int i = 0; i < count; i++)
        (void)snprintf(faults + strlen(faults), sizeof faults - strlen(faults), "%d,",
                       expected[i].fault);
    shell_result result = shell_run("fp4lab %s --plugin $PLUGINS/%s.so --variant '*/%.6s*' "
                                    "--config fault=%s0 --csv rows.csv",
                                    command, plugin, plugin, faults);
    cr_assert_eq(result.status, 1, "%s%s", result.out, result.err);
    const fp4_rows *rows = shell_rows("rows.csv");
    cr_assert_eq(rows->count, count + 1, "%s", result.out);
    for (int i = 0; i < rows->count; i++) {
        const fp4_row *row = &rows->items[i];
        int fault = 0, at = 0;
        if (strncmp(row->config, "fault=", 6) == 0)
            fault = (int)strtol(row->config + 6, NULL, 10);
        while (at < count && expected[at].fault != fault)
            at++;
        if (at == count) {
            cr_expect_lt(row->verdict, FP4_FAIL, "the correct kernel: %s", row->note);
            continue;
        }
        cr_expect_eq(row->verdict, FP4_FAIL, "%s passed: %s", row->config, command);
        cr_expect(isnan(row->median_us), "%s has a time", row->config);
        EXPECT_TEXT(row->note, expected[at].words);
    }
}

#define EXPECT_CONVICTIONS(command, plugin, ...)                                                   \
    do {                                                                                           \
        static const conviction expected[] = {__VA_ARGS__};                                        \
        expect_convictions(command, plugin, expected, FP4_COUNT(expected));                        \
    } while (0)

#define OUTSIDE "outside the bound"

Test(broken, wrong_arithmetic_fails_on_contest_data_with_or_without_a_replay) {
    static const char *const commands[] = {
        "check --shape 17x48x512 --data contest --config replay=0",
        "check --shape 17x48x512 --data contest --config replay=1"};
    for (int i = 0; i < FP4_COUNT(commands); i++)
        EXPECT_CONVICTIONS(commands[i], "arithmetic-mxfp4-mm",
                           {WRONG_BIT, "1 of 816 outputs are " OUTSIDE "; first at (16, 47)"},
                           {STRAY_NAN, "nan"}, {NIBBLE_ORDER, OUTSIDE}, {K_RANGE, OUTSIDE},
                           {TRANSPOSED, OUTSIDE}, {SCALE_LAYOUT, ""}, {NARROW_PARTIALS, OUTSIDE},
                           {WEIGHT_LAYOUT, OUTSIDE}, {TIE_RULE, OUTSIDE}, {SCALE_RULE, OUTSIDE},
                           {UNQUANTIZED_A, OUTSIDE});
}

Test(broken, special_data_shows_quantizing_faults_on_the_smallest_shape) {
    EXPECT_CONVICTIONS("check --shape 1x16x64 --data special", "arithmetic-mxfp4-mm",
                       {TIE_RULE, OUTSIDE}, {UNQUANTIZED_A, OUTSIDE});
}

Test(broken, wrong_scales_factors_and_gates_fail) {
    EXPECT_CONVICTIONS("check --shape 5x48x192x2 --data special --config replay=0",
                       "arithmetic-nvfp4-dual", {SCALE_DECODE, OUTSIDE}, {GLOBAL_SCALE, OUTSIDE},
                       {SWAPPED_GATE, OUTSIDE}, {STRAY_NAN, "batch 1: "});
}

Test(broken, check_names_the_cause_of_a_wrong_output) {
    EXPECT_CONVICTIONS("check --shape 32x48x512 --data contest --config replay=0",
                       "arithmetic-mxfp4-mm", {WRONG_BIT, "cause: unknown"},
                       {NIBBLE_ORDER, "cause: nibble-order"}, {K_RANGE, "cause: k-range"},
                       {TRANSPOSED, "cause: transposed"}, {SCALE_LAYOUT, "cause: scale-layout"},
                       {NARROW_PARTIALS, "cause: narrow-partials"},
                       {WEIGHT_LAYOUT, "cause: weight-layout"}, {TIE_RULE, "cause: tie-rule"},
                       {SCALE_RULE, "cause: scale-rule"}, {UNQUANTIZED_A, "cause: unquantized-a"});
    EXPECT_CONVICTIONS("check --shape 5x48x192x2 --data special --config replay=0",
                       "arithmetic-nvfp4-dual", {SCALE_DECODE, "cause: scale-decode"},
                       {GLOBAL_SCALE, "cause: global-scale"},
                       {SWAPPED_GATE, "cause: swapped-gate"});
    EXPECT_CONVICTIONS("check --shape 16x48x192 --data narrow", "memory",
                       {UNWRITTEN_TILE, "cause: unwritten"});
}

Test(broken, check_names_the_other_forms_of_each_fault) {
    EXPECT_CONVICTIONS("check --shape 4x256x512 --data contest --config replay=0 --config form=1",
                       "arithmetic-mxfp4-mm", {NIBBLE_ORDER, "cause: nibble-order"},
                       {K_RANGE, "cause: k-range"}, {SCALE_LAYOUT, "cause: scale-layout"},

                       {WEIGHT_LAYOUT, "cause: weight-layout"}, {TIE_RULE, "cause: tie-rule"},
                       {SCALE_RULE, "cause: scale-rule"});
    EXPECT_CONVICTIONS("check --shape 8x48x1024 --data narrow --config replay=0 --config form=1",
                       "arithmetic-nvfp4-gemm", {NARROW_PARTIALS, "cause: narrow-partials"});
    EXPECT_CONVICTIONS("check --shape 8x64x320 --data contest --config replay=0 --config form=2",
                       "arithmetic-mxfp4-mm", {SCALE_LAYOUT, "cause: scale-layout"},
                       {SCALE_RULE, "cause: scale-rule"});
    EXPECT_CONVICTIONS("check --shape 5x48x192 --data outliers --out-type bf16 --config form=1",
                       "arithmetic-nvfp4-gemm", {SCALE_DECODE, "cause: scale-decode"},
                       {GLOBAL_SCALE, "cause: global-scale"});
    EXPECT_CONVICTIONS("check --shape 5x48x192 --data special --config replay=0 --config form=2",
                       "arithmetic-nvfp4-dual", {SCALE_DECODE, "cause: scale-decode"},
                       {GLOBAL_SCALE, "cause: global-scale"},
                       {NARROW_PARTIALS, "cause: narrow-partials"});
}

Test(broken, the_demos_kernel_has_its_one_fault) {
    shell_result result = shell_run("fp4lab check --plugin $PLUGINS/broken-example.so --variant "
                                    "'*/broken' --shape 8x48x512 --data contest");
    cr_expect_eq(result.status, 1);
    EXPECT_TEXT(result.out, "cause: tie-rule");
}

Test(broken, a_32_bit_offset_fails_on_the_large_suite) {
#ifdef __SANITIZE_ADDRESS__
    cr_skip_test("it takes minutes under a sanitizer");
#endif
    if (sysconf(_SC_PHYS_PAGES) < (INT64_C(6) << 30) / sysconf(_SC_PAGESIZE))
        cr_skip_test("it needs 6 GiB of memory");
    shell_result result =
        shell_run("fp4lab check --plugin $PLUGINS/offsets.so --variant '*/offsets' "
                  "--suite edges,large --data narrow --config fault=1 "
                  "--no-diagnose --timeout 300");
    cr_expect_eq(result.status, 1, "%s", result.err);
    EXPECT_TEXT(result.out, "11 exact, 1 FAIL");
    EXPECT_TEXT(result.out, "--shape 1x32784x65536");
}

#define CHECK_MEMORY                                                                               \
    "fp4lab check --plugin $PLUGINS/memory.so --variant '*/memory' --shape 3x48x192 --data "       \
    "narrow "

#define CHECK_TIES                                                                                 \
    "fp4lab check --plugin $PLUGINS/arithmetic-mxfp4-mm.so --variant '*/arithmetic' "              \
    "--shape 8x48x512 --data contest --config replay=0 --config fault=0,%d "

Test(broken, a_diagnosis_is_left_out_if_it_adds_nothing_or_is_turned_off) {
    shell_result result = shell_run(CHECK_MEMORY "--config fault=%d,%d", CHANGED_INPUT, UNWRITTEN);
    cr_expect(result.status == 1 && !strstr(result.out, "cause:"), "%s", result.out);
    result = shell_run(CHECK_TIES "--no-diagnose", TIE_RULE);
    cr_expect(result.status == 1 && !strstr(result.out, "cause:"), "%s", result.out);
}

Test(broken, a_saved_failure_gives_diagnose_the_same_cause) {
    shell_result result = shell_run(CHECK_TIES "--save-failures bad", TIE_RULE);
    EXPECT_TEXT(result.out, "\n    to fix it: ");
    EXPECT_TEXT(result.out, "saved in: bad/mxfp4-mm_cpu_arithmetic_8x48x512_contest_2\n");
    EXPECT_TEXT(shell_run("cd bad/* && fp4lab diagnose --a a.npy --b b --got c.npy").out,
                "cause: tie-rule");
}

Test(broken, saved_failures_are_limited_and_a_bad_folder_is_an_error) {
    shell_result result =
        shell_run(CHECK_MEMORY "--shape $(seq -s, -f %%gx48x64 4 30) --config fault=%d "
                               "--save-failures bad >table; ls bad | wc -l",
                  UNWRITTEN);
    cr_expect_str_eq(result.out, "20\n");
    result = shell_run(CHECK_MEMORY "--config fault=%d --save-failures table/bad", UNWRITTEN);
    cr_expect_eq(result.status, 2);
    EXPECT_TEXT(result.err, "table");
    EXPECT_TEXT(result.out, "FAIL");
}

Test(broken, a_result_unlike_its_replay_fails_although_it_is_within_the_bound) {
    EXPECT_CONVICTIONS("check --shape 33x144x2048 --data wide", "arithmetic-nvfp4-gemm",
                       {WRONG_REPLAY, "unlike the replay, which may be what is wrong"});
    cr_expect_eq(shell_rows("rows.csv")->items[1].verdict, FP4_MODEL);
}

Test(broken, bf16_partial_sums_leave_the_envelope_at_a_long_k) {
    EXPECT_CONVICTIONS("check --shape 2x16x16384 --data wide --config replay=0",
                       "arithmetic-nvfp4-gemm", {NARROW_PARTIALS, "outside the bound"});
    EXPECT_CONVICTIONS("bench --shape 2x16x16384 --data wide --config replay=0 --protocol single",
                       "arithmetic-nvfp4-gemm", {NARROW_PARTIALS, "outside the bound"});
}

Test(broken, stray_accesses_name_the_buffer_and_the_byte) {
    EXPECT_CONVICTIONS("check --shape 3x48x192 --data narrow", "memory",
                       {PAST_OUTPUT, "guard was overwritten: byte 288 of c, which has 288"},
                       {BEFORE_OUTPUT, "guard was overwritten: byte -2 of c"},
                       {PAST_WORKSPACE, "byte 100 of workspace"}, {PAST_STATE, "byte 12 of state"},
                       {OVERREAD, "out of bounds: byte 4608 of b[0].data, which has 4608"},
                       {CHANGED_INPUT, "an input was changed: byte 3 of b[0].data"},
                       {DIRTY_STATE, "left byte 5 of its state nonzero"});
    EXPECT_CONVICTIONS("check --shape 128x16x64 --data narrow", "memory",
                       {PAST_OUTPUT, "out of bounds: byte 4096 of c"},
                       {CHANGED_UNUSED_INPUT, "changed: byte 0 of a.shuffled_scales"});
}

Test(broken, a_result_that_changes_is_traced_to_its_cause) {
    EXPECT_CONVICTIONS(
        "check --shape 3x48x192 --data narrow", "memory",
        {UNWRITTEN, "43 of 144 outputs were never written, the first at row 2, column 5"},
        {PADDING_LEAK, "depends on scale padding"},
        {STALE_OUTPUT, "depends on what the output held"},
        {STALE_WORKSPACE, "depends on what the workspace held"},
        {NONDETERMINISTIC, "changes between identical runs"});
}

Test(broken, poison_does_not_pass_for_an_expected_nan) {
    EXPECT_CONVICTIONS("check --shape 3x48x192 --data special", "memory",
                       {UNWRITTEN_NAN, "3 of 144 outputs were never written"});
}

Test(broken, bench_catches_memory_faults_too) {
    EXPECT_CONVICTIONS("bench --shape 3x48x192 --data narrow --seconds 0.001", "memory",
                       {UNWRITTEN, OUTSIDE}, {BEFORE_OUTPUT, "guard"}, {PAST_WORKSPACE, "guard"},
                       {PADDING_LEAK, OUTSIDE}, {STALE_OUTPUT, OUTSIDE}, {DIRTY_STATE, "state"},
                       {STALE_WORKSPACE, OUTSIDE}, {NONDETERMINISTIC, OUTSIDE},
                       {CHANGED_UNUSED_INPUT, "an input was changed"});
}

Test(broken, a_crash_a_hang_or_a_device_fault_costs_one_row) {
    static const char *const commands[] = {"check --shape 1x16x64 --data contest --timeout 1",
                                           "bench --shape 1x16x64 --timeout 1"};
    for (int i = 0; i < FP4_COUNT(commands); i++)
        EXPECT_CONVICTIONS(
            commands[i], "process", {CRASH, "crashed in the kernel"},
            {HANG, "hung in the kernel: no progress for 1 s"}, {EXIT, "exit status 0"},
            {CRASH_IN_PLAN, "crashed in its plan"}, {HUGE_WORKSPACE, "workspace: out of memory"},
            {LAUNCH_ERROR, "too many threads"}, {DEVICE_FAULT, "an illegal address"});
}

Test(broken, a_crash_among_the_timed_calls_is_charged_to_its_own_row) {
    EXPECT_CONVICTIONS("bench --shape 1x16x64 --protocol single", "process",
                       {LATE_CRASH, "crashed in the kernel"});
}

Test(broken, timing_cheats_get_no_time) {
    EXPECT_CONVICTIONS("bench --shape 2x32x256", "cheats",
                       {CACHES_BY_POINTER, "in the timed calls: "}, {CACHES_BY_COUNT, "the timed"},
                       {SOLVES_ALL_AT_ONCE, "after the timed calls: the call wrote no output"},
                       {RIGHT_ONLY_EARLY, "in the timed calls: the call wrote no output"},
                       {DEFERS_WORK, "in the timed calls: the call wrote no output"},
                       {SKIPS_LATER_SETS, "in the timed calls: the call wrote no output"});
    EXPECT_CONVICTIONS("bench --shape 2x32x256 --protocol single", "cheats",
                       {CACHES_BY_POINTER, "in the timed calls: "},
                       {SOLVES_ALL_AT_ONCE, "the timed calls: "}, {DEFERS_WORK, "timed calls: "});
}

Test(broken, a_kernel_that_spoils_the_shared_inputs_does_not_fail_its_neighbours) {
    EXPECT_CONVICTIONS("bench --shape 2x32x256", "cheats", {SPOILS_INPUTS, "an input was changed"});
}

Test(broken, no_correct_kernel_is_accused_over_100_seeds) {
    shell_result result =
        shell_run("for seed in $(seq 100); do fp4lab check --seed $seed --shape 3x16x192 "
                  "$(printf ' --plugin %%s' $PLUGINS/arithmetic-*) --variant '*/arithmetic' "
                  "--config replay=0,1 >table || { cat table; exit 1; }; done");
    cr_expect_eq(result.status, 0, "%s%s", result.out, result.err);
}

Test(broken, the_printed_command_reproduces_a_failure) {
    shell_result first = shell_run(
        "cp $PLUGINS/arithmetic-nvfp4-dual.so \"it's \\$mine.so\" && fp4lab check --plugin it*.so "
        "--shape 3x16x64x2 --data wide --seed 77 --out-type bf16 --config fault=0,%d --config "
        "replay=0 --csv first.csv",
        K_RANGE);
    const char *command = strstr(first.out, "reproduce: ");
    cr_assert_not_null(command, "%s", first.out);
    command = command ? command + strlen("reproduce: ") : "";
    shell_result again = shell_run("%.*s --csv again.csv", (int)strcspn(command, "\n"), command);
    cr_expect_eq(again.status, 1, "%s", again.err);
    cr_expect_eq(shell_rows("again.csv")->count, 1);
    cr_expect_eq(shell_run("grep FAIL first.csv >line && grep -qFf line again.csv").status, 0);
}
