/* Choosing between the card and the model. */
#include "kernels/cdna4/cdna4.h"
#include "kernels/model/stand_in.h"
#include "support/sizes.h"

fp4_status fp4_cdna4_admit(const fp4_device *device, const fp4_task *task, fp4_error *error) {
    const fp4_shape *shape = &task->shape;
    double products = (double)fp4_round_up(shape->m, 16) * shape->n * shape->k * shape->l;
    return fp4_model_admit(FP4_CDNA4_VARIABLE, device, products,
                           task->problem == FP4_MXFP4_MM ? 0x1p31 : 0x1p29, error);
}

static fp4_status open_device(fp4_device *device, fp4_error *error) {
    return fp4_open_card_or_model(FP4_CDNA4_VARIABLE, &fp4_cdna4_card_runtime,
                                  &fp4_cdna4_model_runtime, device, error);
}

const fp4_runtime fp4_cdna4_runtime = {
    .target = "cdna4", .open = open_device, .close = fp4_close_card_or_model};
