/* A study that a program of its own has measured, as a picture and a table. Its CSV file has a row
 * for each measure and contender. */
#ifndef FP4_EXPERIMENTS_REPORT_STUDY_H
#define FP4_EXPERIMENTS_REPORT_STUDY_H

#include "experiments/report/gnuplot.h"
#include "experiments/report/page.h"

#define FP4_MAX_STUDY_NAMES 32 /* of measures, and of contenders */

typedef struct fp4_study_names {
    char names[FP4_MAX_STUDY_NAMES][64];
    int kinds[FP4_MAX_STUDY_NAMES]; /* which way a measure is better, or a contender's role */
    int count;
} fp4_study_names;

typedef struct fp4_study {
    char heading[160], conditions[240];
    fp4_study_names measures, contenders;
    double values[FP4_MAX_STUDY_NAMES][FP4_MAX_STUDY_NAMES]; /* by measure; NaN where missing */
} fp4_study;

/* The studies that a report shows. Each is FOLDER/models/NAME.csv. */
enum { FP4_STUDY_COUNT = 2 };
extern const char *const fp4_study_files[FP4_STUDY_COUNT];

fp4_status fp4_study_read(const char *path, fp4_study *study, fp4_error *error);
/* Reads those that `folder` has, and leaves the others as they are. */
fp4_status fp4_studies_read_in(const char *folder, fp4_study studies[FP4_STUDY_COUNT],
                               fp4_error *error);

/* Opens `script`, and fills it with all that gnuplot needs to print the picture as SVG. It shows
 * the measures that say which way is better. */
fp4_status fp4_study_script(const fp4_study *study, fp4_buffer *script, fp4_error *error);
void fp4_study_table(const fp4_study *study, fp4_page *page);

#endif
