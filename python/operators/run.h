/* What the operators that run a planned kernel share. */
#ifndef FP4_PYTHON_OPERATORS_RUN_H
#define FP4_PYTHON_OPERATORS_RUN_H

#include "python/operators/view.h"
#include "variants/operators.h"

/* Finds the plan, lends it a workspace, and queues it. `weights` is as in fp4_cached_operator. */
fp4_status fp4_call_run(fp4_call *call, const fp4_instance *instance, unsigned weights,
                        fp4_args *args, fp4_error *error);

/* Refuses weights that a kernel cannot read where they are. `maker` is the function to use. */
fp4_status fp4_weights_in_place(fp4_call *call, const fp4_view *view, const char *maker,
                                const uint8_t **data, fp4_error *error);

#endif
