/* The code that is compiled for the card, by the table that `make gfx950` prints. */
#include <stdio.h>

#include "kernels/cdna4/cdna4.h"
#include "tests/support/shell.h"
#include "variants/registry.h"

TestSuite(cdna4_code, .init = shell_open, .fini = shell_close);

static const char *table_by(const char *program) {
    if (!*fp4_cdna4_card_compiler)
        cr_skip_test("this build had no compiler for gfx950");
    return shell_run("tail -n +3 $PLUGINS/cdna4/gfx950.md | tr -d '|`' | awk '%s'", program).out;
}

Test(cdna4_code, has_the_fp4_instructions_and_loads_all_but_scales_16_bytes_wide) {
    /* In a kernel's loop: the matrix instruction and its count, conversions, 16-byte loads, and
     * narrower loads, one for each word or byte of scales. */
    static const char *const rows[] = {"mxfp4-mm/01_two_stage quantize_rows - 0 16 4 0\n",
                                       "mxfp4-mm/01_two_stage multiply mxfp4:16x16x128 1 0 2 2\n",
                                       "02_shuffle_loads quantize_shuffled - 0 16 4 0\n",
                                       "02_shuffle_loads multiply mxfp4:16x16x128 8 0 8 2\n",
                                       "mxfp4-mm/03_fused multiply mxfp4:16x16x128 4 32 12 1\n",
                                       "04_split_k multiply mxfp4:16x16x128 4 32 12 1\n",
                                       "04_split_k add_parts - 0 0 1 0\n",
                                       "05_lds_tiles quantize_shuffled - 0 16 4 0\n",
                                       "05_lds_tiles multiply mxfp4:32x32x64 4 0 4 4\n",
                                       "nvfp4-dual/01_fused multiply bf16:16x16x32 8 48 3 3\n"};
    const char *counts = table_by("{ print $1, $2, $7, $8, $9, $10, $11 }");
    for (int i = 0; i < FP4_COUNT(rows); i++)
        EXPECT_TEXT(counts, rows[i]);
}

Test(cdna4_code, spills_nothing_and_leaves_room_for_four_wavefronts_on_a_simd) {
    cr_expect_str_not_empty(table_by("$5 == 0"));
    cr_expect_str_empty(table_by("$5 != 0 || $3 < 1 || $3 > 128"));
}

static int most_lds_bytes;

static fp4_status note_lds(fp4_device *device, const fp4_launch *launch, fp4_error *error) {
    (void)device, (void)error;
    most_lds_bytes = launch->shared_bytes > most_lds_bytes ? launch->shared_bytes : most_lds_bytes;
    return FP4_OK;
}

/* LDS is asked for at the launch, so the code objects do not tell it. */
Test(cdna4_code, asks_for_the_lds_that_the_docs_give) {
    fp4_device device = {.runtime = &(fp4_runtime){.target = "cdna4", .launch = note_lds},
                         .units = 256};
    const char *page =
        shell_run("awk -F'|' '/KiB \\|/ { print $2 $4 }' \"$OLDPWD\"/docs/cdna4.md").out;
    for (const fp4_variant *const *variant = fp4_variants; *variant; variant++) {
        const char *name = (*variant)->name;
        if (!strstr(name, "/cdna4/0"))
            continue;
        fp4_task task = {*name == 'm' ? FP4_MXFP4_MM : FP4_NVFP4_DUAL, {1, 16, 64, 1}, FP4_BF16, 0};
        fp4_config config = fp4_config_preset(*variant);
        fp4_plan plan;
        cr_assert_eq(fp4_plan_create(*variant, &device, &task, &config, &plan, NULL), FP4_OK);
        most_lds_bytes = 0;
        cr_assert_eq(plan.variant->launch(&plan, &(fp4_args){0}, NULL), FP4_OK);
        char row[128];
        (void)snprintf(row, sizeof row, "`%s`  %g KiB", name, most_lds_bytes / 1024.0);
        EXPECT_TEXT(page, row);
    }
}
