#pragma once

#include "kernels/cdna4/model/narrow.hpp"

using __hip_bfloat16 = fp4::model::Narrow<FP4_BF16>;
using __hip_bfloat162 = fp4::model::Two<__hip_bfloat16>;
FP4_NARROW_FUNCTIONS(__hip_bfloat16, __hip_bfloat162, bfloat16)
