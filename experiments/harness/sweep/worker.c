#include "experiments/harness/sweep/worker.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

_Static_assert(sizeof(fp4_event) <= PIPE_BUF, "a worker that dies must not leave half an event");

static fp4_status send_event(void *context, const fp4_event *event, fp4_error *error) {
    while (write(*(const int *)context, event, sizeof *event) < 0)
        if (errno != EINTR)
            return fp4_fail(error, FP4_IO_ERROR, "cannot report a row: %s", strerror(errno));
    return FP4_OK;
}

/* A signal handler takes no context. */
static fp4_job_state *watched_progress;
static struct sigaction earlier_action;

/* Notes which buffer the kernel ran out of, and lets the fault take its course. */
static void note_overrun(int number, siginfo_t *fault, void *context) {
    (void)context;
    fp4_overrun *overrun = &watched_progress->overrun;
    const fp4_buffers *buffers = NULL;
    if (watched_progress->phase == FP4_PHASE_KERNEL && fault->si_code > 0)
        buffers = fp4_scratch_fenced_at(watched_progress->scratch, fault->si_addr);
    if (buffers) {
        uint8_t *address = fault->si_addr;
        uint8_t *nearest =
            fp4_buffer_at(buffers, address < buffers->first ? 0 : buffers->count - 1);
        overrun->offset = address - nearest;
        overrun->bytes = buffers->bytes;
        strncpy(overrun->buffer, buffers->name, sizeof overrun->buffer - 1);
    }
    (void)sigaction(number, &earlier_action, NULL);
    if (fault->si_code <= 0) /* it was sent, so it would not come again by itself */
        (void)raise(number);
}

/* The supervisor alone answers Ctrl-C, owns standard output, and outlives this process. A crash is
 * an expected result, so it leaves no core file. */
static void take_over_process(fp4_job_state *progress) {
    watched_progress = progress;
    (void)sigaction(SIGSEGV,
                    &(struct sigaction){.sa_sigaction = note_overrun, .sa_flags = SA_SIGINFO},
                    &earlier_action);
    (void)prctl(PR_SET_PDEATHSIG, SIGKILL);
    (void)signal(SIGINT, SIG_IGN);
    (void)dup2(STDERR_FILENO, STDOUT_FILENO);
    (void)setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
}

fp4_status fp4_worker_serve(int memory, int events, fp4_sweeper sweeper, const void *context,
                            fp4_error *error) {
    struct stat about;
    fp4_sweep *sweep = MAP_FAILED;
    if (fstat(memory, &about) == 0 && about.st_size == sizeof *sweep)
        sweep = mmap(NULL, sizeof *sweep, PROT_READ | PROT_WRITE, MAP_SHARED, memory, 0);
    if (sweep == MAP_FAILED)
        return fp4_fail(error, FP4_INVALID, "only check, bench, tune and run can start a worker");
    take_over_process(&sweep->progress);
    fp4_event end = {.kind = FP4_EVENT_END};
    end.status = sweeper(context, sweep, &(fp4_observer){send_event, &events}, &end.text);
    (void)sigaction(SIGSEGV, &earlier_action, NULL);
    (void)munmap(sweep, sizeof *sweep);
    return send_event(&events, &end, error);
}
