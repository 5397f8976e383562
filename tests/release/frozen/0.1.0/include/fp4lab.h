/* The public interface of libfp4lab: the reference, and the kernels with their runtimes. */
#ifndef FP4LAB_H
#define FP4LAB_H

#include "fp4lab/reference/fp4lab.h"

#include "fp4lab/kernels/problem.h"
#include "fp4lab/kernels/runtime.h"
#include "fp4lab/kernels/variant.h"
#include "fp4lab/variants/auto.h"
#include "fp4lab/variants/operators.h"
#include "fp4lab/variants/registry.h"
#include "fp4lab/variants/tuning.h"

#include "fp4lab/experiments/results/stamp.h"

#endif
