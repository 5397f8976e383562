/* The arithmetic and the register layouts of gfx950's matrix instructions. */
#ifndef FP4_KERNELS_CDNA4_MODEL_MATRIX_H
#define FP4_KERNELS_CDNA4_MODEL_MATRIX_H

#include "kernels/cdna4/model/interface.h"

/* Adds the product of a wavefront's operands to its sums. An instruction sums in f64 and rounds
 * once to f32; how the hardware rounds is not known. */
void fp4_wave_multiply(fp4_wave_op *const lanes[FP4_WAVE_LANES]);

#endif
