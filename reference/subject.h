/* What judging needs of a problem. Each problem wraps these two functions in typed ones. */
#ifndef FP4_REFERENCE_SUBJECT_H
#define FP4_REFERENCE_SUBJECT_H

#include <stddef.h>

#include "reference/envelope.h"
#include "reference/verdict.h"

typedef struct fp4_subject {
    const void *problem; /* valid; it is copied, but not what it points to */
    size_t problem_bytes;
    int64_t rows, cols; /* of the output */
    fp4_dtype type;
    fp4_format format;  /* which chooses the contest's tolerance */
    int64_t multiplies; /* in replaying one output */
    fp4_status (*compute)(const void *problem, void *values, int threads, fp4_error *error);
    /* Calls fp4_envelope_set for every output. Needed only once an output differs. */
    fp4_status (*envelop)(const void *problem, const fp4_envelope *envelope, int threads,
                          fp4_error *error);
} fp4_subject;

fp4_status fp4_subject_expected(const fp4_subject *subject, int threads, fp4_expected **expected,
                                fp4_error *error);

/* With the copy of the problem. */
const fp4_subject *fp4_expected_subject(const fp4_expected *expected);

/* As fp4_replay. */
typedef struct fp4_subject_replay {
    float (*at)(const void *context, const void *problem, int64_t row, int64_t col);
    const void *context;
    int64_t tile_rows, tile_cols;
    int unconfirmed;
} fp4_subject_replay;

fp4_status fp4_subject_judge(fp4_expected *expected, const void *got,
                             const fp4_subject_replay *replay, fp4_judgement *judgement,
                             fp4_error *error);

#endif
