#include <criterion/criterion.h>
#include <string.h>

#include "support/line.h"

Test(line, it_stays_one_line_and_can_be_appended_to) {
    fp4_line line = fp4_linef("a\n%s", "b\x1B");
    line = fp4_linef("%s%d", line.text, 7);
    cr_expect_str_eq(line.text, "a b 7");
    cr_expect_eq(strlen(fp4_linef("%600d", 1).text), sizeof line.text - 1);
}
