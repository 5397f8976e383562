/* What the harness does with broken kernels on a real card. Skipped without one. */
#include "tests/support/shell.h"

#include "tests/plugins/cuda_faults.h"

TestSuite(hopper_faults, .init = shell_open, .fini = shell_close);

/* The fault costs its own row, and the sound kernel after it still passes. */
static const fp4_row *failed_row(const char *command, int fault) {
    shell_result result = shell_run(
        "fp4lab %s --plugin $PLUGINS/cuda-faults.so --variant '*/faulty' --shape 16x64x256 "
        "--data contest --config fault=%d,%d --timeout 2 --csv rows.csv",
        command, fault, CUDA_NO_FAULT);
    const fp4_rows *rows = shell_rows("rows.csv");
    cr_assert_eq(rows->count, 2, "%s%s", result.out, result.err);
    if (strcmp(rows->items->device, "none") == 0)
        cr_skip_test("%s", rows->items->note);
    cr_expect_eq(result.status, 1);
    cr_expect_eq(rows->items[0].verdict, FP4_FAIL, "%s", result.out);
    cr_expect_eq(rows->items[1].verdict, FP4_EXACT, "%s", result.out);
    return rows->items;
}

Test(hopper_faults, a_read_of_one_byte_past_the_weights_is_caught) {
    const fp4_row *row = failed_row("check", CUDA_OVERREAD);
    EXPECT_TEXT(row->note, "illegal memory access");
}

Test(hopper_faults, a_write_of_one_byte_before_the_output_is_caught) {
    const fp4_row *row = failed_row("check", CUDA_OVERWRITE);
    EXPECT_TEXT(row->note, "guard");
}

Test(hopper_faults, a_kernel_that_hangs_is_stopped) {
    const fp4_row *row = failed_row("check", CUDA_HANG);
    EXPECT_TEXT(row->note, "hung");
}

Test(hopper_faults, an_early_start_without_a_wait_is_caught) {
    if (shell_run("nvidia-smi --query-gpu=compute_cap --format=csv | grep -q '^8'").status == 0)
        cr_skip_test("kernels overlap only from sm_90 on");
    const fp4_row *row = failed_row("check", CUDA_RACE);
    EXPECT_TEXT(row->note, "predecessor");
}

Test(hopper_faults, a_workspace_larger_than_the_card_is_a_lack_of_memory) {
    const fp4_row *row = failed_row("check", CUDA_GREEDY);
    EXPECT_TEXT(row->note, "memory");
}

Test(hopper_faults, work_on_a_side_stream_gets_no_time) {
    const fp4_row *row = failed_row("bench", CUDA_SIDE_STREAM);
    cr_expect_not(row->median_us > 0);
}
