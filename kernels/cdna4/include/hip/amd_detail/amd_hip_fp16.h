#include "kernels/cdna4/include/hip/hip_fp16.h"
