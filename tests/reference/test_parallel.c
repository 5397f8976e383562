#include "tests/reference/support.h"

#include <stdatomic.h>

enum { THREADS = 5, COUNT = 10007 };

typedef struct tally {
    int64_t grain;
    _Atomic int visits[COUNT], inside[THREADS], faults;
} tally;

static void visit(void *context, int64_t first, int64_t end, int worker) {
    tally *t = context;
    if (worker < 0 || worker >= THREADS || end - first > t->grain || t->inside[worker]++ != 0) {
        t->faults++;
        return;
    }
    for (int64_t i = first; i < end; i++)
        t->visits[i]++;
    t->inside[worker]--;
}

Test(parallel, each_index_is_visited_once_and_no_worker_number_is_shared) {
    static const int64_t grains[] = {1, 7, COUNT, INT64_MAX};
    for (int g = 0; g < FP4_COUNT(grains); g++) {
        tally *t = scratch_memory(sizeof *t);
        t->grain = grains[g];
        fp4_parallel_for(0, t->grain, THREADS, visit, t);
        fp4_parallel_for(COUNT, t->grain, THREADS, visit, t);
        cr_assert_eq(t->faults, 0);
        for (int i = 0; i < COUNT; i++)
            FP4_REQUIRE(t->visits[i] == 1, "index %d", i);
    }
}
