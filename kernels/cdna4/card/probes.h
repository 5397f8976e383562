/* The kernels that the card's runtime needs for itself, and their arguments. */
#ifndef FP4_KERNELS_CDNA4_CARD_PROBES_H
#define FP4_KERNELS_CDNA4_CARD_PROBES_H

#include "kernels/cdna4/cdna4.h"

FP4_BEGIN_C

enum { FP4_PROBE_THREADS = 256, FP4_BURN_CHAINS = 4 };

typedef struct fp4_probe_call {
    uint32_t *flag; /* `hold` waits until it is set. The others never quite write to it */
    fp4_span spans[FP4_MAX_SPANS];
    int count; /* of spans, or of rounds */
    int blocks;
} fp4_probe_call;

/* `read` reads the spans. A burn does FP4_BURN_CHAINS matrix instructions a round. */
typedef struct fp4_probes {
    fp4_cdna4_kernel hold, read, burn_fp4, burn_bf16;
} fp4_probes;

fp4_probes fp4_cdna4_probes(void);

FP4_END_C
#endif
