/* Which accesses to a word of shared or tensor memory are ordered, by vector clocks. A race is then
 * found whichever way the model happens to run it. */
#ifndef FP4_KERNELS_BLACKWELL_MODEL_ORDER_H
#define FP4_KERNELS_BLACKWELL_MODEL_ORDER_H

#include <stdint.h>

enum { FP4_SM_MAX_WARPS = 16, FP4_SM_MAX_BARRIERS = 48 };

/* The agents, whose own accesses are in order. To each name, add a warp's or a barrier's index. */
enum {
    FP4_AGENT_WARP = 0,                                     /* its ordinary accesses */
    FP4_AGENT_PIPE = FP4_AGENT_WARP + FP4_SM_MAX_WARPS,     /* its tcgen05.cp and tcgen05.mma */
    FP4_AGENT_LOADS = FP4_AGENT_PIPE + FP4_SM_MAX_WARPS,    /* its tcgen05.ld */
    FP4_AGENT_BARRIER = FP4_AGENT_LOADS + FP4_SM_MAX_WARPS, /* the copies that report to it */
    FP4_AGENTS = FP4_AGENT_BARRIER + FP4_SM_MAX_BARRIERS,
    FP4_READERS = FP4_AGENT_BARRIER
};

#define FP4_IN_FLIGHT UINT32_MAX /* the time of a write that nobody can have waited for yet */

/* For each agent, the time of its last access that is known to be over. */
typedef struct fp4_clock {
    uint32_t times[FP4_AGENTS];
} fp4_clock;

void fp4_clock_join(fp4_clock *clock, const fp4_clock *other);

/* The last write to a word, and who has read it since. Zeroed, nothing has written it. */
typedef struct fp4_cell {
    uint64_t readers; /* a bit for each */
    uint32_t time;
    uint32_t fences; /* of an ordinary write: how many proxy fences its thread had passed */
    uint16_t thread;
    uint8_t writer, is_barrier;
} fp4_cell;

typedef struct fp4_ledger {
    fp4_cell *cells;
    uint32_t *read_times; /* [FP4_READERS, count] */
    int count;
} fp4_ledger;

typedef struct fp4_touch {
    const fp4_clock *knows;
    int agent;
    uint32_t time;
    int writes;
} fp4_touch;

typedef struct fp4_conflict {
    enum { FP4_NO_CONFLICT, FP4_UNWRITTEN, FP4_AFTER_WRITE, FP4_AFTER_READ } kind;
    int agent;
    uint32_t time;
} fp4_conflict;

/* Records an access to `count` words, as far as the first that conflicts. */
fp4_conflict fp4_ledger_touch(const fp4_ledger *ledger, int first, int count,
                              const fp4_touch *touch);

#endif
