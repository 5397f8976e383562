/* What `auto` does on every target: it takes a step of its ladder from a tuning table, or by rule.
 */
#ifndef FP4_VARIANTS_AUTO_H
#define FP4_VARIANTS_AUTO_H

#include "kernels/variant.h"

FP4_BEGIN_C

// clang-format off
#define FP4_AUTO_PARAMETERS                                                                        \
    {"overlap", "0 forbids starting before the previous call has ended", 1, 2, {0, 1}},            \
    {"table", "0 ignores the tuning tables, and leaves the choice to the rule", 1, 2, {0, 1}}
// clang-format on

/* Where a choice comes from. The lists end with NULL. */
typedef struct fp4_auto_sources {
    const fp4_variant *const *variants; /* sorted by name */
    const char *const *builtin_tables;  /* their texts */
    const char *user_table;             /* a path, or NULL. Its entries come first */
} fp4_auto_sources;

/* The `plan` and `launch` of an `auto`. The sources are the build's, and the table that the
 * environment names. */
fp4_status fp4_auto_plan(fp4_plan *plan, fp4_config *config, fp4_error *error);
fp4_status fp4_auto_launch(const fp4_plan *plan, const fp4_args *args, fp4_error *error);

/* The same from other sources. `plan` starts as fp4_plan_blank gives it for an `auto`. */
fp4_status fp4_auto_plan_from(const fp4_auto_sources *sources, fp4_plan *plan,
                              const fp4_config *config, fp4_error *error);

/* Whether this is a numbered step of a ladder, which `auto` may pick. */
int fp4_is_step(const fp4_variant *variant);

FP4_END_C
#endif
