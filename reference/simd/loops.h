/* All the loops of one instruction set, and the initialiser of its fp4_simd. */
#ifndef FP4_REFERENCE_SIMD_LOOPS_H
#define FP4_REFERENCE_SIMD_LOOPS_H

#include "reference/simd/limit_loops.h"
#include "reference/simd/patch_loop.h"
#include "reference/simd/quantize_loops.h"
#include "reference/simd/settle_loop.h"
#include "reference/simd/tensor_core_loop.h"
#include "reference/simd/tile_loops.h"

#define LOOPS                                                                                      \
    { quantize, largest, sum_tile, add_dots, settle, tensor_core_dot, read_only, multiply_only }

#endif
