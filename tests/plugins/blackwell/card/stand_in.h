/* A stand-in for CUDA and cuBLASLt, linked into a copy of the command in their place. $STAND_IN_SM
 * is the card's architecture. Blackwell kernels run on the model, others do nothing, and each takes
 * 100 microseconds. With $STAND_IN_ROUNDS the card's sums round, where the published ones truncate.
 * With $STAND_IN_LACKS_CODE the kernels were built for another card.
 */
#ifndef FP4_TESTS_PLUGINS_BLACKWELL_CARD_STAND_IN_H
#define FP4_TESTS_PLUGINS_BLACKWELL_CARD_STAND_IN_H

#include <stddef.h>

#include "kernels/runtime.h"

fp4_device *stand_in_model(void);

/* Calls `work` with a copy of `state`: now, or while a graph is captured, when that is launched. */
void stand_in_queue(void (*work)(void *state), const void *state, size_t bytes);

#endif
