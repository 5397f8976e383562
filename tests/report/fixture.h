/* Made-up rows and a scratch folder, for the tests of results and reports. */
#ifndef FP4_TESTS_REPORT_FIXTURE_H
#define FP4_TESTS_REPORT_FIXTURE_H

#include <criterion/criterion.h>
#include <string.h>

#include "experiments/report/merge.h"

#define EXPECT_HAS(text, part)                                                                     \
    cr_expect(strstr(text, part) != NULL, "no '%s' in:\n%.3000s", part, text)
#define EXPECT_LACKS(text, part)                                                                   \
    cr_expect(strstr(text, part) == NULL, "'%s' is in:\n%.3000s", part, text)

/* The first three of the contest's shapes for mxfp4-mm. */
extern const fp4_shape fixture_shapes[3];

extern fp4_rows fixture_rows;
extern fp4_error fixture_error;

/* A suite's .init and .fini. What the functions below return lives until the latter. */
void fixture_open(void);
void fixture_close(void);

const char *fixture_path(const char *name);
const char *fixture_write(const char *name, const char *text); /* gives the path */
const char *fixture_read(const char *name);                    /* "" if there is no such file */

/* Adds an exact, timed row of mxfp4-mm/hopper/<step> with a floor of 1. Good until the next. */
fp4_row *fixture_add(const char *step, fp4_shape shape, double microseconds);

/* Two steps, auto and a peer on the first two shapes. The geomeans are 20, 8, 4 and 6. */
void fixture_add_ladder(void);

const fp4_rows *fixture_merge(void);

#define SET_TEXT(field, text) (void)snprintf(field, sizeof(field), "%s", text)

#endif
