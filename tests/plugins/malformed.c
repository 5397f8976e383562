/* A descriptor of a version that does not exist. */
#include "kernels/variant.h"

FP4_VARIANT = {.version = FP4_VARIANT_VERSION + 1, .name = "nvfp4-gemm/cpu/malformed"};
