#include "support/parallel.h"

#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "support/sizes.h"

static int64_t cores_allowed(void) {
#ifdef CPU_COUNT
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        return CPU_COUNT(&allowed);
#endif
    return fp4_max(sysconf(_SC_NPROCESSORS_ONLN), 1);
}

/* A container often sees all of its host's cores, but has the time of only a few. Its limit reads
 * "QUOTA PERIOD", or "max PERIOD" if there is none. */
static int64_t cores_paid_for(void) {
    char text[64] = "", *end = text;
    FILE *file = fopen("/sys/fs/cgroup/cpu.max", "re");
    if (!file)
        return INT_MAX;
    int64_t quota = fgets(text, sizeof text, file) ? strtoll(text, &end, 10) : 0;
    int64_t period = strtoll(end, NULL, 10);
    (void)fclose(file);
    return quota > 0 && period > 0 ? fp4_divide_up(quota, period) : INT_MAX;
}

int fp4_thread_count(int threads) {
    return threads > 0 ? threads : (int)fp4_min(cores_allowed(), cores_paid_for());
}

typedef struct loop {
    int64_t count, grain;
    fp4_loop_body body;
    void *context;
    _Atomic int64_t next;
    _Atomic int workers;
} loop;

static void *work(void *argument) {
    loop *shared = argument;
    int worker = atomic_fetch_add(&shared->workers, 1);
    for (int64_t first; (first = atomic_fetch_add(&shared->next, shared->grain)) < shared->count;)
        shared->body(shared->context, first, fp4_min(first + shared->grain, shared->count), worker);
    return NULL;
}

void fp4_parallel_for(int64_t count, int64_t grain, int threads, fp4_loop_body body,
                      void *context) {
    if (count <= 0)
        return;
    loop shared = {count, fp4_min(fp4_max(grain, 1), count), body, context, 0, 0};
    int64_t ranges = fp4_divide_up(count, shared.grain);
    size_t wanted = ranges > 1 ? (size_t)fp4_min(fp4_thread_count(threads), ranges) - 1 : 0;
    size_t started = 0;
    pthread_t *helpers = wanted > 0 ? calloc(wanted, sizeof *helpers) : NULL;
    while (helpers && started < wanted &&
           pthread_create(&helpers[started], NULL, work, &shared) == 0)
        started++;
    work(&shared);
    for (size_t i = 0; i < started; i++)
        pthread_join(helpers[i], NULL);
    free(helpers);
}
