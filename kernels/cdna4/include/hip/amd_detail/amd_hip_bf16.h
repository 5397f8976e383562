#include "kernels/cdna4/include/hip/hip_bf16.h"
