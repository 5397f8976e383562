/* When a model stands in for a card. A variable of the environment may say "card" or "model" to
 * take only that one. */
#ifndef FP4_KERNELS_MODEL_STAND_IN_H
#define FP4_KERNELS_MODEL_STAND_IN_H

#include "kernels/runtime.h"

/* Opens the card, or else the model, whose `driver` then says why there is no card. */
fp4_status fp4_open_card_or_model(const char *variable, const fp4_runtime *card,
                                  const fp4_runtime *model, fp4_device *device, fp4_error *error);
void fp4_close_card_or_model(fp4_device *device);

/* FP4_UNSUPPORTED for more than `most` multiplies on a model, unless the variable asks for it. */
fp4_status fp4_model_admit(const char *variable, const fp4_device *device, double multiplies,
                           double most, fp4_error *error);

#endif
