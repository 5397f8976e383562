#include "experiments/sweep/worker.h"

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

/* The supervisor alone answers Ctrl-C, owns standard output, and outlives this process. A crash is
 * an expected result, so it leaves no core file. */
static void settle_in(void) {
    (void)prctl(PR_SET_PDEATHSIG, SIGKILL);
    (void)signal(SIGINT, SIG_IGN);
    (void)dup2(STDERR_FILENO, STDOUT_FILENO);
    (void)setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
}

fp4_status fp4_worker_serve(int memory, int events, fp4_error *error) {
    struct stat about;
    fp4_sweep *sweep = MAP_FAILED;
    if (fstat(memory, &about) == 0 && about.st_size == sizeof *sweep)
        sweep = mmap(NULL, sizeof *sweep, PROT_READ | PROT_WRITE, MAP_SHARED, memory, 0);
    if (sweep == MAP_FAILED)
        return fp4_fail(error, FP4_INVALID, "only check, bench and run can start a worker");
    settle_in();
    fp4_event end = {.kind = FP4_EVENT_END};
    end.status = fp4_sweep_run_installed(sweep, &(fp4_observer){send_event, &events}, &end.text);
    (void)munmap(sweep, sizeof *sweep);
    return send_event(&events, &end, error);
}
