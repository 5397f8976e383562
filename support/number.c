#include "support/number.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define DIGITS "0123456789"

/* The value is `digits` times ten to `exponent`. */
typedef struct decimal {
    char digits[48];
    int count;
    long exponent;
} decimal;

/* The bytes of a thousands separator at `at`, or 0. */
static size_t separator_length(const char *at, char mark) {
    static const char *const separators[] = {",", ".", " ", "'", "\xE2\x80\xAF", "\xE2\x80\x99"};
    for (int i = 0; i < FP4_COUNT(separators) && *at != mark; i++) {
        size_t length = strlen(separators[i]);
        if (strncmp(at, separators[i], length) == 0 && strspn(at + length, DIGITS) == 3)
            return length;
    }
    return 0;
}

static int take_digits(const char **at, decimal *number) {
    int taken = 0;
    for (; **at >= '0' && **at <= '9' && number->count + 1 < (int)sizeof number->digits; taken++)
        number->digits[number->count++] = *(*at)++;
    return taken;
}

static int scan(const char *at, char mark, decimal *number) {
    *number = (decimal){0};
    at += *at == '+';
    int leading = take_digits(&at, number);
    while (leading >= 1 && leading <= 3 && number->digits[0] != '0' && separator_length(at, mark)) {
        at += separator_length(at, mark);
        take_digits(&at, number);
    }
    if (*at == mark) {
        at++;
        number->exponent = -take_digits(&at, number);
    }
    if (*at == 'e' || *at == 'E') {
        char *end = NULL;
        long power = strtol(at + 1, &end, 10);
        if (end == at + 1 || power < -400 || power > 400)
            return 0;
        number->exponent += power;
        at = end;
    }
    int is_percent = strcmp(at, "%") == 0 || strcmp(at, " %") == 0;
    number->exponent -= is_percent ? 2 : 0;
    return number->count > 0 && (is_percent || !*at);
}

char fp4_decimal_mark(const char *cell) {
    decimal number;
    int with_point = scan(cell, '.', &number);
    if (with_point == scan(cell, ',', &number))
        return 0;
    return with_point ? '.' : ',';
}

int fp4_number_is_absent(const char *cell) {
    static const char *const words[] = {"", "-", "na", "n/a", "#n/a", "nan", "null", "none"};
    for (int i = 0; i < FP4_COUNT(words); i++)
        if (strcasecmp(cell, words[i]) == 0)
            return 1;
    return 0;
}

static fp4_status parse(const char *cell, char mark, decimal *number, fp4_error *error) {
    if (!scan(cell, mark == ',' ? ',' : '.', number))
        return fp4_fail(error, FP4_INVALID, "'%.40s' is %s", cell,
                        *cell == '-' && scan(cell + 1, '.', number) ? "negative" : "not a number");
    if (!mark && strpbrk(cell, ".,"))
        return fp4_fail(error, FP4_INVALID,
                        "'%.40s' may have a decimal mark or a thousands separator: save the file "
                        "with commas between cells and decimal points",
                        cell);
    return FP4_OK;
}

fp4_status fp4_parse_real(const char *cell, char mark, double *value, fp4_error *error) {
    decimal number;
    FP4_TRY(parse(cell, mark, &number, error));
    /* With no decimal mark in it, the text means the same in every locale. */
    char text[sizeof number.digits + 24];
    (void)snprintf(text, sizeof text, "%se%ld", number.digits, number.exponent);
    *value = strtod(text, NULL);
    return isfinite(*value) ? FP4_OK : fp4_fail(error, FP4_INVALID, "'%.40s' is too large", cell);
}

fp4_status fp4_parse_whole(const char *cell, char mark, uint64_t *value, fp4_error *error) {
    decimal number;
    FP4_TRY(parse(cell, mark, &number, error));
    if (number.exponent > 0)
        return fp4_fail(error, FP4_INVALID,
                        "'%.40s' has lost digits: format the column as text in the spreadsheet",
                        cell);
    for (; number.exponent < 0 && number.count > 0; number.exponent++) {
        if (number.digits[--number.count] != '0')
            return fp4_fail(error, FP4_INVALID, "'%.40s' is not a whole number", cell);
        number.digits[number.count] = '\0';
    }
    errno = 0;
    *value = strtoull(number.digits, NULL, 10);
    return errno ? fp4_fail(error, FP4_INVALID, "'%.40s' is too large", cell) : FP4_OK;
}
