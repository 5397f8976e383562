/* The variants and configurations that a request selects. */
#ifndef FP4_EXPERIMENTS_HARNESS_SWEEP_ENTRIES_H
#define FP4_EXPERIMENTS_HARNESS_SWEEP_ENTRIES_H

#include "experiments/harness/sweep/request.h"
#include "experiments/harness/sweep/variant_list.h"

typedef struct fp4_sweep_entry {
    const fp4_listed_variant *listing;
    fp4_config config;
    int trial; /* as in fp4_outcome */
} fp4_sweep_entry;

/* In the list's order. Zeroed, there are none. */
typedef struct fp4_entries {
    fp4_sweep_entry *items;
    int64_t count, capacity;
} fp4_entries;

/* Only variants for which the suite has a shape are taken. A pattern, parameter or value that fits
 * no variant is an error. The caller frees `items`, even after a failure. */
fp4_status fp4_entries_select(const fp4_request *request, const fp4_variant_list *known,
                              fp4_entries *entries, fp4_error *error);

/* Whether the request's patterns and plugins select this variant. */
int fp4_is_selected(const fp4_request *request, const fp4_variant_list *known,
                    const fp4_listed_variant *listing);
fp4_status fp4_validate_patterns(const fp4_request *request, const fp4_variant_list *known,
                                 fp4_error *error);

/* The values that the request gives a parameter, or NULL. */
const fp4_setting *fp4_setting_for(const fp4_request *request, const fp4_parameter *parameter);

/* Whether `value` is the parameter's default or one of its choices. */
int fp4_is_choice(const fp4_parameter *parameter, int value);

#endif
