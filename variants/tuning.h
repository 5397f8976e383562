/* Tuning tables: the variant and configuration that won on a device, for each problem and shape. */
#ifndef FP4_VARIANTS_TUNING_H
#define FP4_VARIANTS_TUNING_H

#include <stdio.h>

#include "kernels/instance.h"

FP4_BEGIN_C

#define FP4_TUNING_FORMAT 2 /* an entry without options is written as format 1 */
#define FP4_TUNING_MAX_BYTES (INT64_C(16) << 20)
#define FP4_TUNING_VARIABLE "FP4LAB_TUNING" /* names the user's table */

/* An entry is for a device, a shape, the problem and target that begin its variant's name, and the
 * values of that problem's options. */
typedef struct fp4_tuned {
    char device[96];
    char variant[96];
    fp4_shape shape;
    char config[192];   /* then, in a problem with options, a semicolon and those */
    char measured[192]; /* for the reader: the time that won, and how it was taken */
} fp4_tuned;

/* Appends the options to the entry's `config`, but for those that change only generated data. */
fp4_status fp4_tuned_set_options(fp4_tuned *entry, const fp4_instance *instance, fp4_error *error);

/* Zeroed, it is empty. */
typedef struct fp4_tuning {
    fp4_tuned *items;
    int64_t count, capacity;
} fp4_tuning;

/* The texts of results/tuning/, built into the library. Ends with NULL. */
extern const char *const fp4_builtin_tunings[];

/* Each appends to the table. Free it even if they fail. */
fp4_status fp4_tuning_parse(const char *text, fp4_tuning *table, fp4_error *error);
fp4_status fp4_tuning_read(const char *path, fp4_tuning *table, fp4_error *error);
void fp4_tuning_free(fp4_tuning *table);

/* The last entry with the key's device, shape, problem, target and options, or NULL. */
const fp4_tuned *fp4_tuning_find(const fp4_tuning *table, const fp4_tuned *key);

/* Replaces the entry that fp4_tuning_find gives, or appends. */
fp4_status fp4_tuning_set(fp4_tuning *table, const fp4_tuned *entry, fp4_error *error);
void fp4_tuning_write(const fp4_tuning *table, FILE *to);

/* What FP4_TUNING_VARIABLE names, or NULL. */
const char *fp4_tuning_user_path(void);

/* Whether two variants' names begin with the same problem and target. */
int fp4_same_ladder(const char *name, const char *other);

FP4_END_C
#endif
