/* Reading descriptors from their bits, as the PTX manual lays them out. The kernels' builders share
 * no code with this. */
#ifndef FP4_KERNELS_BLACKWELL_MODEL_DECODE_H
#define FP4_KERNELS_BLACKWELL_MODEL_DECODE_H

#include "reference/formats.h"

FP4_BEGIN_C

/* A K-major matrix in shared memory. All in bytes. */
typedef struct fp4_sm_matrix {
    uint32_t start, leading, stride;
    uint32_t swizzle; /* the length of a swizzled row, or 0 */
} fp4_sm_matrix;

typedef struct fp4_sm_instruction {
    int m, n;
    int scale_ids[2], negates[2]; /* of A and B */
} fp4_sm_instruction;

/* Each returns NULL, or what is wrong with the descriptor. */
const char *fp4_sm_decode_matrix(uint64_t bits, fp4_sm_matrix *matrix);
const char *fp4_sm_decode_instruction(uint32_t bits, fp4_format format,
                                      fp4_sm_instruction *instruction);

/* Where a swizzle of rows of that many bytes, or none, moves a shared-memory address. */
uint32_t fp4_sm_swizzle(uint32_t address, uint32_t swizzle);

/* The address of the 16 bytes that are number `chunk` in a row. */
uint32_t fp4_sm_chunk_address(const fp4_sm_matrix *matrix, int row, int chunk);

FP4_END_C
#endif
