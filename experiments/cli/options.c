#include "experiments/cli/options.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "support/mapping.h"

static int find(const fp4_option *options, int count, const char *argument) {
    size_t length = strcspn(argument, "=");
    for (int i = 0; i < count; i++)
        if (options[i].name && strlen(options[i].name) == length &&
            memcmp(options[i].name, argument, length) == 0)
            return i;
    return -1;
}

static fp4_status handle_list(fp4_option_handler handler, void *context, int option,
                              const char *list, fp4_error *error) {
    for (;; list++) {
        list += strspn(list, " ");
        size_t length = strcspn(list, ",");
        if (length == 0)
            return fp4_fail(error, FP4_INVALID, "a value is empty");
        char *value = strndup(list, length);
        if (!value)
            return fp4_fail(error, FP4_NO_MEMORY, "out of memory");
        fp4_status status = handler(context, option, value, error);
        free(value);
        list += length;
        if (status != FP4_OK || !*list)
            return status;
    }
}

/* Finds the value of the option at argv[*at], and moves past it. */
static fp4_status take_value(int argc, char **argv, int *at, const fp4_option *option,
                             const char **value, fp4_error *error) {
    const char *attached = strchr(argv[*at], '=');
    *value = attached ? attached + 1 : NULL;
    if (option->form == FP4_OPTION_FLAG)
        return attached ? fp4_fail(error, FP4_INVALID, "%s takes no value", option->name) : FP4_OK;
    if (!attached && *at + 1 < argc && strncmp(argv[*at + 1], "--", 2) != 0)
        *value = argv[++*at];
    return *value ? FP4_OK : fp4_fail(error, FP4_INVALID, "%s needs a value", option->name);
}

fp4_status fp4_options_parse(int argc, char **argv, const fp4_option *options, int count,
                             fp4_option_handler handler, void *context, fp4_error *error) {
    uint64_t seen = 0;
    for (int at = 1, only_operands = 0; at < argc; at++) {
        if (only_operands || argv[at][0] != '-' || !argv[at][1]) {
            FP4_TRY(handler(context, FP4_OPERAND, argv[at], error));
            continue;
        }
        only_operands = strcmp(argv[at], "--") == 0;
        if (only_operands)
            continue;
        int index = find(options, count, argv[at]);
        if (index < 0)
            return fp4_fail(error, FP4_INVALID,
                            "unknown option '%s'; 'fp4lab %s --help' lists them", argv[at],
                            argv[0]);
        const fp4_option *option = &options[index];
        if (option->form == FP4_OPTION_ONCE && seen >> index & 1)
            return fp4_fail(error, FP4_INVALID, "%s is given twice", option->name);
        seen |= UINT64_C(1) << index;
        const char *value = NULL;
        FP4_TRY(take_value(argc, argv, &at, option, &value, error));
        FP4_TRY(fp4_about(option->name,
                          value && option->form == FP4_OPTION_LIST
                              ? handle_list(handler, context, index, value, error)
                              : handler(context, index, value, error),
                          error));
    }
    return FP4_OK;
}

fp4_status fp4_option_whole(const char *value, uint64_t most, uint64_t *number, fp4_error *error) {
    char *end = NULL;
    errno = 0;
    *number = strtoull(value, &end, 10);
    if (isdigit((unsigned char)*value) && !*end && errno == 0 && *number <= most)
        return FP4_OK;
    return fp4_fail(error, FP4_INVALID, "'%s' is not a whole number from 0 to %" PRIu64, value,
                    most);
}

fp4_status fp4_option_positive(const char *value, double *number, fp4_error *error) {
    char *end = NULL;
    *number = strtod(value, &end);
    if (!*end && *number > 0 && isfinite(*number))
        return FP4_OK;
    return fp4_fail(error, FP4_INVALID, "'%s' is not a number above 0", value);
}
