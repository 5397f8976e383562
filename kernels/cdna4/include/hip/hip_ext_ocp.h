// Of this header the model has only the packing of two FP4 codes.
#pragma once

#include <stddef.h>
#include <stdint.h>

using __amd_fp4x2_storage_t = uint8_t;

inline __amd_fp4x2_storage_t __amd_create_fp4x2(uint8_t low, uint8_t high) {
    return uint8_t(high << 4 | low);
}

inline uint8_t __amd_extract_fp4(__amd_fp4x2_storage_t pair, size_t index) {
    return index ? pair >> 4 : pair & 15;
}
