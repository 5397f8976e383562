/* What a built-in variant's descriptor says of the source is so. */
#include <criterion/criterion.h>
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/text.h"
#include "variants/auto.h"
#include "variants/registry.h"

Test(layout, a_step_builds_on_an_earlier_step_of_its_ladder) {
    for (const fp4_variant *const *step = fp4_variants; *step; step++) {
        const char *name = (*step)->name, *base = (*step)->builds_on;
        if (!base)
            continue;
        char path[128];
        (void)snprintf(path, sizeof path, "%.*s/%s", (int)(strrchr(name, '/') - name), name, base);
        const fp4_variant *earlier = fp4_variant_find(path);
        cr_expect(earlier && fp4_is_step(earlier) && strcmp(path, name) < 0,
                  "%s builds on %s, which is no earlier step", name, base);
    }
}

Test(layout, a_step_says_which_operands_it_reads) {
    for (const fp4_variant *const *step = fp4_variants; *step; step++)
        cr_expect((*step)->reads || !fp4_is_step(*step), "%s does not", (*step)->name);
}

/* As the whole name before a parenthesis. */
static int has_function(const char *text, const char *name) {
    for (const char *at = strstr(text, name); at; at = strstr(at + 1, name))
        if (at > text && isspace((unsigned char)at[-1]) && at[strlen(name)] == '(')
            return 1;
    return 0;
}

Test(layout, a_shared_kernel_is_where_its_step_says) {
    for (const fp4_variant *const *step = fp4_variants; *step; step++) {
        const char *name = (*step)->name, *kernel = (*step)->kernel;
        if (!kernel)
            continue;
        char path[128], function[64], *text = NULL;
        fp4_error error;
        cr_assert_eq(sscanf(kernel, "%127[^:]: %63s", path, function), 2, "%s: %s", name, kernel);
        cr_assert_eq(fp4_text_read(path, 1 << 20, &text, &error), FP4_OK, "%s: %s", name,
                     error.text);
        cr_expect(has_function(text, function), "%s: no %s in %s", name, function, path);
        free(text);
    }
}
