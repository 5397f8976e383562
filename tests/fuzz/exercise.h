/* What the fuzzers do with whatever a parser accepted: use all of it, as the commands would. */
#ifndef FP4_TESTS_FUZZ_EXERCISE_H
#define FP4_TESTS_FUZZ_EXERCISE_H

#include <stddef.h>

#include "experiments/tensors/catalog.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

void exercise_bytes(const void *bytes, int64_t count);
void exercise_catalog(fp4_pool *pool, const fp4_catalog *catalog);

#endif
