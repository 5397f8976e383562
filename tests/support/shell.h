/* Running the command as a user does: from a shell, in an empty folder of the test's own. */
#ifndef FP4_TESTS_SUPPORT_SHELL_H
#define FP4_TESTS_SUPPORT_SHELL_H

#include <criterion/criterion.h>
#include <string.h>

#include "experiments/results/row.h"

#define EXPECT_TEXT(text, part)                                                                    \
    cr_expect(strstr(text, part) != NULL, "no '%s' in:\n%.4000s", part, text)

/* A suite's .init and .fini. What the functions below return lives until the latter. */
void shell_open(void);
void shell_close(void);

typedef struct shell_result {
    int status; /* as a shell gives it: 128 and up for a signal */
    const char *out, *err;
} shell_result;

/* The build's `fp4lab` is on the path, and $PLUGINS is the folder of its test plugins. */
shell_result shell_run(const char *format, ...) __attribute__((format(printf, 1, 2)));

const char *shell_path(const char *name);
const char *shell_read(const char *name);
const char *shell_write(const char *name, const char *text); /* gives the path */

/* The rows of a results file. Good until the next call. */
const fp4_rows *shell_rows(const char *name);

/* The command exits with 2, and prints one line, which has these words. */
void shell_expect_refusal(const char *command, const char *words);

#endif
