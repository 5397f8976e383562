/* The source keeps the rules of rules.sh, and that script finds what breaks them. */
#include <stdlib.h>

#include "tests/support/shell.h"

static void open_with_root(void) {
    char *root = realpath(".", NULL);
    setenv("ROOT", root ? root : ".", 1);
    free(root);
    shell_open();
}

TestSuite(layout_rules, .init = open_with_root, .fini = shell_close);

Test(layout_rules, hold_in_the_source) {
    shell_result result = shell_run("cd \"$ROOT\" && sh tests/layout/rules.sh");
    cr_expect(result.status == 0 && !*result.out, "%s%s", result.out, result.err);
}

Test(layout_rules, name_each_kind_of_breach) {
    cr_assert_eq(shell_run("mkdir -p support reference/fast kernels variants experiments").status,
                 0);
    shell_write("reference/a.h",
                "#include \"reference/fast/b.h\"\ntypedef struct {\n} fp4_pair;\n");
    shell_write("reference/fast/b.h",
                "#include \"reference/a.h\"\ntypedef int (*fp4_work)(void);\n");
    shell_write("kernels/c.cuh", "#include \"variants/d.h\"\nstruct fp4_pair {\n};\n");
    shell_write("variants/d.h", "typedef int fp4_work;\n");
    const char *found = shell_run("sh \"$ROOT\"/tests/layout/rules.sh").out;
    EXPECT_TEXT(found, " include each other: reference/");
    EXPECT_TEXT(found, "kernels/c.cuh includes variants/d.h, against the direction");
    EXPECT_TEXT(found, "fp4_pair is defined in reference/a.h and in kernels/c.cuh");
    EXPECT_TEXT(found, "fp4_work is defined in reference/fast/b.h and in variants/d.h");
}
