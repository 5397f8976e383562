/* The public interface of libfp4lab: the reference, and the kernels with their runtimes. */
#ifndef FP4LAB_H
#define FP4LAB_H

#include "reference/fp4lab.h"

#include "kernels/linear.h"
#include "kernels/moe.h"
#include "kernels/packed.h"
#include "kernels/problem.h"
#include "kernels/runtime.h"
#include "kernels/variant.h"
#include "variants/auto.h"
#include "variants/operators.h"
#include "variants/registry.h"
#include "variants/tuning.h"

#include "experiments/results/stamp.h"

#endif
