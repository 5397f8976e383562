/* Between a kernel compiled for the Blackwell model and that model: one record an instruction. */
#ifndef FP4_KERNELS_BLACKWELL_MODEL_INTERFACE_H
#define FP4_KERNELS_BLACKWELL_MODEL_INTERFACE_H

#include "kernels/model/lane.h"

FP4_BEGIN_C

enum {
    FP4_SM_WARP = 32,
    FP4_SM_SHARED_BYTES = 227 << 10,
    /* The address of dynamic shared memory. It has only the alignment that CUDA promises. */
    FP4_SM_SHARED_START = 1024 + 16,
    FP4_SM_LOAD_COLUMNS = 16
};

#define FP4_BLACKWELL_KERNEL_MARK UINT64_C(0x6C656E72656B3466)

/* What an fp4_launch's `kernel` points to on the model. On a card it is nvcc's function. */
typedef struct fp4_blackwell_kernel {
    uint64_t mark;
    int64_t parameter_bytes;
    fp4_model_entry on_model;
} fp4_blackwell_kernel;

extern const fp4_runtime fp4_blackwell_model_runtime;

typedef enum fp4_sm_opcode {
    /* Of a whole block or warp. */
    FP4_SM_SYNC_BLOCK,
    FP4_SM_SYNC_WARP,
    FP4_SM_ELECT,
    FP4_SM_LOAD_MATRICES,
    FP4_SM_WARP_MULTIPLY,
    FP4_SM_ALLOCATE,
    FP4_SM_FREE,
    FP4_SM_TENSOR_LOAD,
    FP4_SM_AWAIT_LOADS,
    /* Of one thread. */
    FP4_SM_INIT_BARRIER,
    FP4_SM_ARRIVE,
    FP4_SM_TEST,
    FP4_SM_AWAIT,
    FP4_SM_PROXY_FENCE,
    FP4_SM_FENCE_BEFORE_SYNC,
    FP4_SM_FENCE_AFTER_SYNC,
    FP4_SM_PREFETCH,
    FP4_SM_COPY_BYTES,
    FP4_SM_COPY_BOX,
    FP4_SM_TENSOR_COPY,
    FP4_SM_TENSOR_MULTIPLY,
    FP4_SM_COMMIT,
    FP4_SM_OPCODES
} fp4_sm_opcode;

/* Each instruction has only some of these operands. */
typedef struct fp4_sm_op {
    fp4_sm_opcode opcode;
    fp4_site site;
    uint32_t shared, barrier; /* addresses in shared memory */
    uint32_t tensor;          /* an address in tensor memory */
    uint32_t count;           /* of arrivals, bytes or columns; or a phase's parity */
    const void *global;       /* an address, or a tensor map */
    int32_t place[3];         /* of a box */
    uint64_t matrices[2];     /* shared-memory descriptors */
    uint32_t instruction;     /* the instruction descriptor */
    uint32_t scales[2];       /* addresses in tensor memory; for a warp's multiply, the bytes */
    fp4_format format;        /* the instruction's kind and block size */
    int accumulates;
    uint32_t fragments[6]; /* a lane's share of A, then of B */
    void *registers[2];    /* that it writes */
    int result;
} fp4_sm_op;

/* A lane's services. It does not return after it has found a fault. */
typedef struct fp4_sm_services {
    void (*execute)(fp4_lane *lane, fp4_sm_op *op);
} fp4_sm_services;

FP4_END_C
#endif
