#include "experiments/harness/submission/overrun.h"

#include <signal.h>
#include <stdio.h>

#include "experiments/harness/check/fence.h"
#include "experiments/harness/submission/contest.h"
#include "support/sizes.h"

/* A signal handler takes no context. */
static struct {
    const uint8_t *start;
    fp4_overrun overrun;
} items[FP4_MAX_TUPLE_ITEMS];
static fp4_job_state *watched;
static struct sigaction earlier;

static void name_overrun(int number, siginfo_t *fault, void *context) {
    (void)context;
    (void)sigaction(number, &earlier, NULL);
    if (fault->si_code <= 0) { /* it was sent, so it would not come again by itself */
        (void)raise(number);
        return;
    }
    for (int i = 0; i < FP4_MAX_TUPLE_ITEMS && items[i].start; i++) {
        int64_t room = fp4_round_up(items[i].overrun.bytes, FP4_ALIGNMENT);
        if (!fp4_fence_holds(items[i].start, room, fault->si_addr))
            continue;
        watched->overrun = items[i].overrun;
        watched->overrun.offset = (const uint8_t *)fault->si_addr - items[i].start;
        (void)signal(number, SIG_DFL);
    }
}

void fp4_tuple_watch(fp4_job_state *progress) {
    watched = progress;
    (void)sigaction(SIGSEGV,
                    &(struct sigaction){.sa_sigaction = name_overrun, .sa_flags = SA_SIGINFO},
                    &earlier);
}

void fp4_tuple_place(int index, const char *name, const void *start, int64_t bytes) {
    if (index < 0 || index >= FP4_MAX_TUPLE_ITEMS)
        return;
    items[index].start = start;
    items[index].overrun.bytes = bytes;
    (void)snprintf(items[index].overrun.buffer, sizeof items->overrun.buffer, "%s", name);
}
