#pragma once

#include "kernels/cdna4/model/narrow.hpp"

using hip_bfloat16 = fp4::model::Narrow<FP4_BF16, 1>;
