#include "experiments/tensors/npy.h"
#include "tests/fuzz/exercise.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    fp4_pool pool = {0};
    fp4_error error;
    fp4_array array;
    if (fp4_npy_parse(&pool, (fp4_mapping){bytes, (int64_t)size}, &array, &error) == FP4_OK)
        exercise_bytes(array.values, fp4_array_bytes(&array));
    fp4_pool_free(&pool);
    return 0;
}
