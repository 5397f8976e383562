/* A task with the values of its problem's options, such as `invariant`. */
#ifndef FP4_KERNELS_INSTANCE_H
#define FP4_KERNELS_INSTANCE_H

#include "kernels/problem.h"

FP4_BEGIN_C

#define FP4_MAX_OPTIONS 8
#define FP4_OPTIONS_BYTES 96 /* holds any problem's as text */

typedef struct fp4_instance {
    fp4_task task;
    int options[FP4_MAX_OPTIONS]; /* in the order in which `fp4lab list` shows them */
} fp4_instance;

/* With each option at its default. */
fp4_instance fp4_instance_of(const fp4_task *task);

/* As fp4_task_validate, and the options too. */
fp4_status fp4_instance_validate(const fp4_instance *instance, fp4_error *error);

/* 0 if the problem has no such option. A named value is its place in the option's list. */
int fp4_instance_option(const fp4_instance *instance, const char *name);

/* Applies "name=value name=value", and writes all the options in that form. */
fp4_status fp4_instance_parse(fp4_instance *instance, const char *text, fp4_error *error);
void fp4_instance_format(const fp4_instance *instance, char *text, int size);

FP4_END_C

#endif
