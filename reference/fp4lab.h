/* The CPU reference for MXFP4 and NVFP4: everything an application needs, in one header. */
#ifndef FP4_REFERENCE_FP4LAB_H
#define FP4_REFERENCE_FP4LAB_H

#include "reference/bound.h"
#include "reference/compare.h"
#include "reference/dense.h"
#include "reference/diagnose.h"
#include "reference/formats.h"
#include "reference/gemm.h"
#include "reference/layouts.h"
#include "reference/linear.h"
#include "reference/matrix.h"
#include "reference/moe.h"
#include "reference/order.h"
#include "reference/parallel.h"
#include "reference/probe.h"
#include "reference/quantize.h"
#include "reference/status.h"
#include "reference/tensor_core.h"
#include "reference/verdict.h"

#endif
