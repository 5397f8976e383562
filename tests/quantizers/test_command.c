#include "tests/support/shell.h"

TestSuite(quantizers_command, .init = shell_open, .fini = shell_close);

Test(quantizers_command, a_run_is_printed_and_saved_and_becomes_a_pages_table) {
    shell_write("page.md", "<!-- fp4lab: table=quantizers csv=results/quantizers -->\n"
                           "<!-- fp4lab: end -->\n");
    cr_assert_eq(shell_run("mkdir results && fp4lab docs page.md").status, 0);
    EXPECT_TEXT(shell_read("page.md"), "No device has been measured.");

    shell_result run = shell_run("mkdir results/quantizers && fp4lab quantizers --target cpu "
                                 "--shape 1x32 --no-guards --csv results/quantizers/cpu.csv");
    cr_assert_eq(run.status, 0, "%s%s", run.out, run.err);
    EXPECT_TEXT(run.out, "| nv-vllm | derived | blocked | 1x32 |");
    EXPECT_TEXT(shell_read("results/quantizers/cpu.csv"), "\nblock_scales,,reversed,edges,11,0,");
    cr_assert_eq(shell_run("fp4lab docs page.md").status, 0);
    EXPECT_TEXT(shell_read("page.md"), "| nv-vllm | derived | blocked | 1x32 |");
    EXPECT_TEXT(shell_read("page.md"), strstr(run.out, ", commit "));

    shell_write("results/quantizers/cpu.csv", "operation,layout\n");
    shell_expect_refusal("fp4lab docs page.md", "it has no column 'tensor_scale'");
}

Test(quantizers_command, bad_requests_get_one_line) {
    shell_expect_refusal("fp4lab quantizers --shape 8x48", "a multiple of 32");
    shell_expect_refusal("fp4lab quantizers --shape 8x32x2", "is not ROWSxCOLS");
    shell_expect_refusal("fp4lab quantizers --shape 8x32 --check-only", "takes no --shape");
    shell_expect_refusal("fp4lab quantizers --target cdna", "no cdna device has a quantizer");
}
