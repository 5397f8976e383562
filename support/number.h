/* Numbers as spreadsheets spell them: either decimal mark, grouped digits, exponents, percent. */
#ifndef FP4_SUPPORT_NUMBER_H
#define FP4_SUPPORT_NUMBER_H

#include <stdint.h>

#include "support/status.h"

/* The decimal mark that this cell proves its file to use: '.' or ','. It is 0 for a cell with no
 * mark, and for one like 1,234 that reads either way. */
char fp4_decimal_mark(const char *cell);

/* Empty, or a word for "no value" such as NA. */
int fp4_number_is_absent(const char *cell);

/* `mark` is the file's decimal mark, or 0 if nothing in it tells. Neither takes a negative number.
 * A whole number must have all its digits: 1.2E+18 is what is left of some other number. */
fp4_status fp4_parse_real(const char *cell, char mark, double *value, fp4_error *error);
fp4_status fp4_parse_whole(const char *cell, char mark, uint64_t *value, fp4_error *error);

#endif
