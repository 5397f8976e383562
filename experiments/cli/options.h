/* Parsing a command's options: `--name VALUE`, `--name=VALUE`, and operands in any order. */
#ifndef FP4_EXPERIMENTS_CLI_OPTIONS_H
#define FP4_EXPERIMENTS_CLI_OPTIONS_H

#include <stdint.h>

#include "support/status.h"

typedef enum fp4_option_form {
    FP4_OPTION_FLAG,
    FP4_OPTION_ONCE,
    FP4_OPTION_REPEATED,
    FP4_OPTION_LIST /* may repeat, and each value is split at commas */
} fp4_option_form;

typedef struct fp4_option {
    const char *name; /* with its dashes; NULL where this command lacks the option */
    fp4_option_form form;
} fp4_option;

enum { FP4_OPERAND = -1 };

/* `option` is an index into the table, or FP4_OPERAND. `value` is NULL for a flag, and lasts as
 * long as argv unless it is part of a list. A failure's message gets the option's name before it.
 */
typedef fp4_status (*fp4_option_handler)(void *context, int option, const char *value,
                                         fp4_error *error);

/* argv[0] is the command's name. The table has at most 64 options. */
fp4_status fp4_options_parse(int argc, char **argv, const fp4_option *options, int count,
                             fp4_option_handler handler, void *context, fp4_error *error);

fp4_status fp4_option_whole(const char *value, uint64_t most, uint64_t *number, fp4_error *error);
fp4_status fp4_option_positive(const char *value, double *number, fp4_error *error);

#endif
