/* What only a gfx950 card can show. Without one these tests skip themselves. */
#include <stdlib.h>

#include "kernels/cdna4/cdna4.h"
#include "tests/support/shell.h"

TestSuite(cdna4_hardware, .init = shell_open, .fini = shell_close);

static const fp4_rows *run_on_card(const char *command) {
    fp4_device card;
    fp4_error error = {""};
    if (fp4_cdna4_card_runtime.open(&card, &error) != FP4_OK)
        cr_skip_test("%s", error.text);
    card.runtime->close(&card);
    shell_result result = shell_run("FP4LAB_CDNA4=card fp4lab %s --csv rows.csv", command);
    cr_assert_eq(result.status, 0, "%s%s", result.out, result.err);
    const fp4_rows *rows = shell_rows("rows.csv");
    cr_assert_gt(rows->count, 0);
    return rows;
}

/* Any misreading of a layout, of opsel or of the conversion's rounding would show here. */
Test(cdna4_hardware, gives_the_exact_results_that_the_model_gives) {
    const fp4_rows *rows = run_on_card("check --variant 'mxfp4-mm/cdna4/*' --all-configs "
                                       "--suite contest,contest-tests --data contest");
    for (const fp4_row *row = rows->items; row < rows->items + rows->count; row++)
        cr_expect_eq(row->verdict, FP4_EXACT, "%s %s: %s", row->variant, row->config, row->note);
}

Test(cdna4_hardware, gives_times_and_floors_by_both_protocols) {
    const fp4_rows *rows =
        run_on_card("bench --variant '*/cdna4/*' --shape 32x2880x512 --protocol stream,single");
    for (const fp4_row *row = rows->items; row < rows->items + rows->count; row++)
        cr_expect(row->median_us > 0 && row->read_floor_us > 0 && row->math_floor_us > 0, "%s %s",
                  row->variant, row->protocol);
}
