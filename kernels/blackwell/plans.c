/* What the plans of all Blackwell steps have in common. */
#include "kernels/blackwell/blackwell.h"
#include "kernels/model/stand_in.h"
#include "kernels/summation.h"
#include "support/sizes.h"

fp4_status fp4_blackwell_admit(fp4_plan *plan, int architecture, fp4_error *error) {
    const fp4_device *device = plan->device;
    const fp4_shape *shape = &plan->task.shape;
    if (!device->is_model && fp4_blackwell_family(device) != architecture)
        return fp4_fail(error, FP4_UNSUPPORTED, "it is for sm_%d, and the card is sm_%d",
                        architecture, device->architecture);
    /* On the model a difference from the replay is a fault. On a card it may be the literature's.
     */
    plan->unconfirmed_model = !device->is_model;
    double multiplies = (double)fp4_round_up(shape->m, 128) * shape->n * shape->k * shape->l;
    return fp4_model_admit(FP4_BLACKWELL_VARIABLE, device, multiplies, 0x1p32, error);
}

float fp4_blackwell_replay(const fp4_plan *plan, const fp4_product *product, int64_t row,
                           int64_t col) {
    (void)plan;
    float sums[2] = {0, 0};
    for (int p = 0; p < (product->gated ? 2 : 1); p++)
        sums[p] = fp4_blackwell_dot(&product->a, row, &product->b[p], col);
    return fp4_replay_epilogue(product, sums);
}
