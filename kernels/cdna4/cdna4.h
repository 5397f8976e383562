/* The cdna4 target: an MI350-series card through HIP, or else the wavefront model. */
#ifndef FP4_KERNELS_CDNA4_CDNA4_H
#define FP4_KERNELS_CDNA4_CDNA4_H

#include "kernels/cdna4/model/interface.h"

FP4_BEGIN_C

/* "card" or "model" takes only that device. Unset, the model stands in for a missing card. */
#define FP4_CDNA4_VARIABLE "FP4LAB_CDNA4"

/* What an fp4_launch's `kernel` points to: one source, in both of its compiled forms. */
typedef struct fp4_cdna4_kernel {
    const char *name;
    const void *code_object; /* for gfx950; NULL if the build had no compiler for that */
    int64_t parameter_bytes;
    void (*on_model)(fp4_lane *lane, const void *parameters);
} fp4_cdna4_kernel;

/* Opening the first gives a device whose runtime is one of the others. */
extern const fp4_runtime fp4_cdna4_runtime, fp4_cdna4_card_runtime, fp4_cdna4_model_runtime;

/* FP4_UNSUPPORTED for a task that would keep the model busy for longer than a check waits, unless
 * the variable asks for the model. */
fp4_status fp4_cdna4_admit(const fp4_device *device, const fp4_task *task, fp4_error *error);

/* probes.hip */
extern const char fp4_cdna4_model_compiler[], fp4_cdna4_card_compiler[];

FP4_END_C
#endif
