/* The CPU reference for MXFP4 and NVFP4: everything an application needs, in one header. */
#ifndef FP4_REFERENCE_FP4LAB_H
#define FP4_REFERENCE_FP4LAB_H

#include "fp4lab/reference/bound.h"
#include "fp4lab/reference/compare.h"
#include "fp4lab/reference/diagnose.h"
#include "fp4lab/reference/formats.h"
#include "fp4lab/reference/gemm.h"
#include "fp4lab/reference/layouts.h"
#include "fp4lab/reference/matrix.h"
#include "fp4lab/reference/parallel.h"
#include "fp4lab/reference/quantize.h"
#include "fp4lab/reference/status.h"
#include "fp4lab/reference/tensor_core.h"
#include "fp4lab/reference/verdict.h"

#endif
