/* Choosing between the card and the model. FP4_BLACKWELL_CARD says that card/ is in the build. */
#include <string.h>

#include "kernels/blackwell/blackwell.h"
#include "kernels/blackwell/libraries.h"
#include "kernels/blackwell/model/map.h"
#include "kernels/model/stand_in.h"

#ifdef FP4_BLACKWELL_CARD
#include "kernels/cuda/tensor_map.h"
#else
static fp4_status open_no_card(fp4_device *device, fp4_error *error) {
    (void)device;
    return fp4_fail(error, FP4_UNSUPPORTED, "built without nvcc 12.8 or later");
}

const fp4_runtime fp4_blackwell_card_runtime = {.target = "blackwell", .open = open_no_card};
const fp4_gemm_library fp4_cublaslt_library = {0}, fp4_cutlass_library = {0};
#endif

fp4_status fp4_blackwell_map(fp4_device *device, const fp4_boxed_array *array,
                             fp4_tensor_map_bytes *map, fp4_error *error) {
#ifdef FP4_BLACKWELL_CARD
    if (!device->is_model)
        return fp4_tensor_map(device, array, (CUtensorMap *)map, error);
#endif
    (void)device;
    fp4_sm_map encoded;
    FP4_TRY(fp4_sm_encode_map(array, &encoded, error));
    memcpy(map, &encoded, sizeof encoded);
    return FP4_OK;
}

static fp4_status open_device(fp4_device *device, fp4_error *error) {
    return fp4_open_card_or_model(FP4_BLACKWELL_VARIABLE, &fp4_blackwell_card_runtime,
                                  &fp4_blackwell_model_runtime, device, error);
}

const fp4_runtime fp4_blackwell_runtime = {
    .target = "blackwell", .open = open_device, .close = fp4_close_card_or_model};
