#include "kernels/cdna4/include/hip/hip_bfloat16.h"
