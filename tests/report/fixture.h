/* Made-up rows, for the tests of results and reports. */
#ifndef FP4_TESTS_REPORT_FIXTURE_H
#define FP4_TESTS_REPORT_FIXTURE_H

#include "experiments/report/merge.h"
#include "tests/support/shell.h"

#define EXPECT_LACKS(text, part)                                                                   \
    cr_expect(strstr(text, part) == NULL, "'%s' is in:\n%.3000s", part, text)

/* The first three of the contest's shapes for mxfp4-mm. */
extern const fp4_shape fixture_shapes[3];

extern fp4_rows fixture_rows;
extern fp4_error fixture_error;

void fixture_close(void); /* a suite's .fini, with shell_open as its .init */

/* Adds an exact, timed row of mxfp4-mm/hopper/<step> with a floor of 1. Good until the next. */
fp4_row *fixture_add(const char *step, fp4_shape shape, double microseconds);

/* Two steps, auto and a peer on the first two shapes. The geomeans are 20, 8, 4 and 6. */
void fixture_add_ladder(void);

const fp4_rows *fixture_merge(void);

#define SET_TEXT(field, text) (void)snprintf(field, sizeof(field), "%s", text)

#endif
