/* How functions are called for each family of problems. Unless a function is general, its operands
 * are as checkpoints have them: an NVFP4 matrix has one tensor scale, which multiplies, and an
 * MXFP4 matrix has none. */
#ifndef FP4_EXPERIMENTS_PROBLEMS_PARTS_SIGNATURES_H
#define FP4_EXPERIMENTS_PROBLEMS_PARTS_SIGNATURES_H

#include "experiments/harness/data/signature.h"

extern const fp4_signature fp4_product_signature, fp4_weight_only_signature, fp4_experts_signature;

#endif
