#include "kernels/blackwell/model/decode.h"

#include <stddef.h>

static uint32_t field(uint64_t bits, int first, int last) {
    return (uint32_t)(bits >> first & ((UINT64_C(2) << (last - first)) - 1));
}

const char *fp4_sm_decode_matrix(uint64_t bits, fp4_sm_matrix *matrix) {
    static const uint32_t swizzles[] = {0, 128, 64, 32};
    *matrix = (fp4_sm_matrix){16 * field(bits, 0, 13), 16 * field(bits, 16, 29),
                              16 * field(bits, 32, 45), swizzles[field(bits, 62, 63)]};
    if (field(bits, 46, 48) != 1)
        return "bits 46 to 48 must hold 1";
    if (field(bits, 14, 15) || field(bits, 30, 31) || field(bits, 53, 60))
        return "a reserved bit is set";
    if (field(bits, 49, 52))
        return "the model has no base offset and no absolute leading address";
    return field(bits, 61, 61) ? "its swizzle mode is not for a K-major matrix" : NULL;
}

const char *fp4_sm_decode_instruction(uint32_t bits, fp4_format format,
                                      fp4_sm_instruction *instruction) {
    *instruction =
        (fp4_sm_instruction){.m = 128 * (int)field(bits, 27, 28),
                             .n = 8 * (int)field(bits, 17, 22),
                             .scale_ids = {(int)field(bits, 29, 30), (int)field(bits, 4, 5)},
                             .negates = {(int)field(bits, 13, 13), (int)field(bits, 14, 14)}};
    if (field(bits, 0, 1) || field(bits, 3, 3) || field(bits, 6, 6) || field(bits, 12, 12) ||
        field(bits, 24, 26))
        return "a reserved bit is set";
    if (field(bits, 2, 2) || field(bits, 31, 31))
        return "the model has only dense operands with K = 64";
    if (field(bits, 7, 9) != 1 || field(bits, 10, 11) != 1)
        return "an operand's type is not E2M1";
    if (field(bits, 15, 16))
        return "FP4 operands cannot be transposed";
    if (instruction->m != 128 || instruction->n < 8 || instruction->n > 256)
        return "one block multiplies M = 128 and N = 8 to 256";
    if (field(bits, 23, 23) != (format == FP4_MXFP4))
        return "the model has E8M0 scales for blocks of 32, and E4M3 for blocks of 16";
    if ((instruction->scale_ids[0] | instruction->scale_ids[1]) & (format == FP4_MXFP4 ? 1 : 3))
        return "a scale id is 0, or for blocks of 32, 0 or 2";
    return NULL;
}

/* Bits 7 and up choose how the 16-byte chunks of a row change places. */
uint32_t fp4_sm_swizzle(uint32_t address, uint32_t swizzle) {
    return swizzle ? address ^ (address >> 3 & (swizzle - 16)) : address;
}

/* Rows come in groups of 8. Without a swizzle, a group's chunks lie `leading` apart. */
uint32_t fp4_sm_chunk_address(const fp4_sm_matrix *matrix, int row, int chunk) {
    uint32_t group = matrix->start + (uint32_t)row / 8 * matrix->stride;
    uint32_t within = (uint32_t)row % 8;
    if (!matrix->swizzle)
        return group + (uint32_t)chunk * matrix->leading + 16 * within;
    return fp4_sm_swizzle(group + within * matrix->swizzle + 16 * (uint32_t)chunk, matrix->swizzle);
}
