/* What nvcc made of the Blackwell steps, as mk/scripts/blackwell.sh lists it. */
#include "tests/support/shell.h"
#include "variants/auto.h"
#include "variants/registry.h"

TestSuite(blackwell_compiled, .init = shell_open, .fini = shell_close);

Test(blackwell_compiled, steps_have_their_block_scaled_instructions_and_no_spills) {
    int steps = 0;
    for (const fp4_variant *const *variant = fp4_variants; *variant; variant++) {
        const char *name = (*variant)->name;
        if (!strstr(name, "/blackwell/") || !fp4_is_step(*variant))
            continue;
        steps++;
        const char *facts = shell_run("grep '^%s ' \"$PLUGINS\"/blackwell/compiled.txt", name).out;
        int is_mx = *name == 'm', is_sm120 = strstr(name, "sm120") != NULL;
        EXPECT_TEXT(facts, is_sm120 ? " target sm_12" : " target sm_10");
        EXPECT_TEXT(facts, is_sm120 ? " mma.sync.aligned.kind::mxf4nvf4"
                                    : " tcgen05.mma.cta_group::1.kind::mxf4");
        EXPECT_TEXT(facts, is_mx ? ".block_scale.scale_vec::2X" : ".block_scale.scale_vec::4X");
        EXPECT_TEXT(facts, " cp.async.bulk.tensor.3d");
        cr_expect_eq(strstr(facts, " cvt.rn.satfinite.e2m1x2") != NULL, is_mx, "%s", facts);
        EXPECT_TEXT(facts, " stack and spills 0\n");
    }
    cr_expect_geq(steps, 9);
}
