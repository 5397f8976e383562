/* Host memory that ends exactly at an unmapped page, with more of them before it. */
#ifndef FP4_EXPERIMENTS_HARNESS_CHECK_FENCE_H
#define FP4_EXPERIMENTS_HARNESS_CHECK_FENCE_H

#include <stdint.h>

#include "support/status.h"

/* The memory is as aligned as `bytes` is, up to a page. */
fp4_status fp4_fenced_allocate(int64_t bytes, void **memory, fp4_error *error);
void fp4_fenced_release(void *memory, int64_t bytes);

/* Whether the address lies in the unmapped pages on either side. */
int fp4_fence_holds(const void *memory, int64_t bytes, const void *address);

#endif
