#include "experiments/tensors/safetensors.h"
#include "tests/fuzz/exercise.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    fp4_pool pool = {0};
    fp4_error error;
    fp4_catalog catalog;
    if (fp4_safetensors_parse(&pool, (fp4_mapping){bytes, (int64_t)size}, &catalog, &error) ==
        FP4_OK)
        exercise_catalog(&pool, &catalog);
    fp4_pool_free(&pool);
    return 0;
}
