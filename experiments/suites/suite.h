/* Suites: lists of shapes, each for one problem or for all that take it. */
#ifndef FP4_EXPERIMENTS_SUITES_SUITE_H
#define FP4_EXPERIMENTS_SUITES_SUITE_H

#include "kernels/instance.h"

#define FP4_MAX_SUITE_SHAPES 16384

typedef struct fp4_suite_item {
    fp4_problem problem;
    fp4_shape shape;
    char options[FP4_OPTIONS_BYTES]; /* "name=value name=value"; empty for the defaults */
} fp4_suite_item;

/* Valid tasks, in the order given and without repeats. Plain data; zeroed, it is empty. */
typedef struct fp4_suite {
    int count;
    fp4_suite_item items[FP4_MAX_SUITE_SHAPES];
} fp4_suite;

/* Adds a line such as "nvfp4-dual 17x48x192x2", which options such as "top=8" may end. Without a
 * problem's name, the shape is added for every problem that takes it. */
fp4_status fp4_suite_add_line(fp4_suite *suite, const char *line, fp4_error *error);

/* Adds the built-in suite of that name, or else the file at that path. */
fp4_status fp4_suite_add(fp4_suite *suite, const char *name, fp4_error *error);

typedef struct fp4_builtin_suite {
    const char *name; /* NULL ends the list */
    const char *text; /* its first line is a comment that describes it */
} fp4_builtin_suite;

extern const fp4_builtin_suite fp4_builtin_suites[];

typedef struct fp4_shape_name {
    char text[88];
} fp4_shape_name;

fp4_shape_name fp4_name_shape(fp4_shape shape); /* MxNxK, and xL if there are batches */

#endif
