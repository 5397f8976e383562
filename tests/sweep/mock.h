/* A make-believe card for the parts of the driver that the CPU cannot reach. Its memory and
 * launches are the CPU's, but its clock moves only by what its kernels declare. */
#ifndef FP4_TESTS_SWEEP_MOCK_H
#define FP4_TESTS_SWEEP_MOCK_H

#include "experiments/harness/sweep/sweep.h"

#define MOCK_READ_US 0.5
#define MOCK_COLD_US 3.0
#define MOCK_OPS_PER_S 1e10

/* The values of the variant's parameter `flaw`. */
enum {
    MOCK_READS_EARLY = 1,
    MOCK_WRITES_EARLY,
    MOCK_NOISY,
    MOCK_OTHER_REPLAY,
    MOCK_BIMODAL /* in one graph of three, it takes twice the time */
};

typedef struct mock_card {
    /* A test may set these. */
    int64_t cache_bytes;
    double peak_bytes_per_s, peak_ops_per_s;
    double copy_us; /* what each copy on the device takes */
    int is_model, is_absent, has_fences;
    const fp4_variant *const *variants; /* in place of mock_kernel */

    /* These count what the driver did. */
    int allocations, live_allocations, uploads, live_graphs, replays, prepares;
    int fenced_allocations;
    int rates_measured[2];                 /* by format */
    int calls, calls_on_fresh_activations; /* which copies have just written */
    int set_count;
    const void *sets[1024]; /* the distinct weights that calls have read */
    int shortest_graph;     /* in calls, of those that were run more than twice */
    int switches;           /* how often a call had another `us` than the one before */
} mock_card;

extern mock_card mock;
extern fp4_request *mock_request; /* seed 1 and contest data, with no shapes yet */

/* A suite's .init and .fini. */
void mock_open(void);
void mock_close(void);

/* nvfp4-gemm/mock/kernel, which has the parameters `us` and `flaw`. */
extern const fp4_variant mock_kernel;

const fp4_rows *mock_sweep(const char *shape, const char *settings);

#endif
