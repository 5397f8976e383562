/* The parent's side of worker.h: starts workers, relays their rows, and writes the row of a kernel
 * that took its worker down. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "experiments/harness/sweep/worker.h"
#include "support/line.h"

enum { TICK_MILLISECONDS = 100, HOST_TIMEOUT_FACTOR = 30 };

typedef struct supervisor {
    fp4_sweep *sweep; /* shared with the worker */
    int memory;
    const char *const *command;
    double timeout;
    const fp4_observer *observer;
    int64_t rows, reported; /* `rows` is 0 until the first worker has started the sweep */
    int64_t trials;         /* reported, beside the rows */
} supervisor;

typedef struct worker {
    pid_t id;
    int events;
    int has_exited, wait_status;
    unsigned steps;
    double last_step, stalled; /* `stalled` is the limit that it ran past, if any */
    fp4_event end;             /* of kind FP4_EVENT_END once it has sent that */
} worker;

static fp4_status fail_system(const char *action, int number, fp4_error *error) {
    return fp4_fail(error, FP4_IO_ERROR, "cannot %s the worker process: %s", action,
                    strerror(number));
}

static fp4_status spawn(const supervisor *parent, worker *child, fp4_error *error) {
    int ends[2];
    if (pipe(ends) != 0)
        return fail_system("make a pipe for", errno, error);
    (void)fcntl(ends[0], F_SETFD, FD_CLOEXEC);
    char memory[16], events[16];
    const char *words[FP4_MAX_WORKER_WORDS + 3] = {"fp4lab", "worker"};
    int count = parent->command ? 0 : 2;
    for (; parent->command && count < FP4_MAX_WORKER_WORDS && parent->command[count]; count++)
        words[count] = parent->command[count];
    words[count] = memory;
    words[count + 1] = events;
    (void)snprintf(memory, sizeof memory, "%d", parent->memory);
    (void)snprintf(events, sizeof events, "%d", ends[1]);
    parent->sweep->progress.phase = FP4_PHASE_IDLE;
    parent->sweep->progress.overrun = (fp4_overrun){0};
    *child = (worker){.events = ends[0], .last_step = fp4_seconds()};
    int failure = posix_spawn(&child->id, parent->command ? words[0] : "/proc/self/exe", NULL, NULL,
                              (char *const *)words, environ);
    (void)close(ends[1]);
    if (failure == 0)
        return FP4_OK;
    (void)close(ends[0]);
    return fail_system("start", failure, error);
}

static fp4_status relay(supervisor *parent, const fp4_event *event, fp4_error *error) {
    if (event->kind == FP4_EVENT_ROW) {
        int64_t number = event->outcome.number;
        int trial = event->outcome.trial;
        if (number < 0 || number >= parent->rows || parent->sweep->done[number] || trial < 0 ||
            trial > FP4_MAX_TRIALS)
            return fp4_fail(error, FP4_INVALID, "a kernel has damaged the worker's memory");
        parent->sweep->done[number] = !trial;
        parent->reported += !trial;
        parent->trials += trial > 0;
    } else if (event->kind != FP4_EVENT_TICK && parent->rows > 0) {
        /* A new worker introduces the sweep again. */
        if (event->kind == FP4_EVENT_START && event->extent.rows != parent->rows)
            return fp4_fail(error, FP4_IO_ERROR, "a device was lost when the worker restarted");
        return FP4_OK;
    } else if (event->kind == FP4_EVENT_START) {
        parent->rows = event->extent.rows;
    }
    return parent->observer->notify(parent->observer->context, event, error);
}

/* Time for which this process was stopped, as by Ctrl-Z, does not count against the worker. */
static int has_stalled(const supervisor *parent, worker *child, double tick_start) {
    const fp4_job_state *progress = &parent->sweep->progress;
    int phase = progress->phase;
    unsigned steps = progress->steps;
    double now = fp4_seconds(), limit = parent->timeout;
    if (steps != child->steps || now - tick_start > 10 * TICK_MILLISECONDS * 1e-3)
        child->last_step = now;
    child->steps = steps;
    if (phase != FP4_PHASE_KERNEL && phase != FP4_PHASE_PLAN)
        limit *= HOST_TIMEOUT_FACTOR;
    child->stalled = now - child->last_step > limit ? limit : 0;
    return child->stalled > 0;
}

/* Relays events until the worker is gone or has stalled. */
static fp4_status watch(supervisor *parent, worker *child, fp4_error *error) {
    for (;;) {
        double start = fp4_seconds();
        struct pollfd waiting = {.fd = child->events, .events = POLLIN};
        fp4_event event = {.kind = FP4_EVENT_TICK};
        int ready = poll(&waiting, 1, child->has_exited ? 0 : TICK_MILLISECONDS);
        if (ready > 0 && read(child->events, &event, sizeof event) != sizeof event)
            return FP4_OK;
        if (ready == 0 && (child->has_exited || has_stalled(parent, child, start)))
            return FP4_OK;
        if (ready == 0) /* a process that the worker started may keep the pipe open */
            child->has_exited = waitpid(child->id, &child->wait_status, WNOHANG) > 0;
        if (event.kind == FP4_EVENT_END)
            child->end = event;
        else
            FP4_TRY(relay(parent, &event, error));
    }
}

static void reap(worker *child, int kills) {
    if (kills && !child->has_exited)
        (void)kill(child->id, SIGKILL);
    while (!child->has_exited && waitpid(child->id, &child->wait_status, 0) < 0 && errno == EINTR)
        continue;
    (void)close(child->events);
}

static fp4_line describe_death(const worker *child, const fp4_job_state *progress) {
    static const char *const activities[FP4_PHASE_COUNT] = {
        [FP4_PHASE_IDLE] = "outside any kernel",
        [FP4_PHASE_INPUTS] = "while the inputs and the reference were made",
        [FP4_PHASE_PLAN] = "in its plan",
        [FP4_PHASE_KERNEL] = "in the kernel",
        [FP4_PHASE_JUDGE] = "while its output was judged or replayed",
        [FP4_PHASE_FLOOR] = "while the floor was timed"};
    const fp4_overrun *overrun = &progress->overrun;
    int phase = progress->phase;
    const char *activity = activities[(unsigned)phase < FP4_PHASE_COUNT ? phase : FP4_PHASE_IDLE];
    int status = child->wait_status;
    if (child->stalled > 0)
        return fp4_linef("hung %s: no progress for %g s (--timeout)", activity, child->stalled);
    if (*overrun->buffer)
        return fp4_linef("it read or wrote out of bounds: byte %" PRId64
                         " of %.31s, which has %" PRId64 " bytes",
                         overrun->offset, overrun->buffer, overrun->bytes);
    if (WIFSIGNALED(status))
        return fp4_linef("crashed %s: %s%s", activity, strsignal(WTERMSIG(status)),
                         WTERMSIG(status) == SIGKILL ? ", perhaps for lack of memory" : "");
    return fp4_linef("crashed %s: exit status %d", activity, WEXITSTATUS(status));
}

/* FP4_OK if the sweep is complete or another worker can take it up. */
static fp4_status settle(supervisor *parent, const worker *child, int made_progress,
                         fp4_error *error) {
    const fp4_job_state *progress = &parent->sweep->progress;
    const fp4_event *end = &child->end;
    if (end->status == FP4_DEVICE_ERROR && made_progress)
        return FP4_OK;
    if (end->status != FP4_OK)
        return fp4_fail(error, end->status, "%s", end->text.text);
    if (end->kind == FP4_EVENT_END && child->wait_status == 0)
        return FP4_OK;
    fp4_line death = describe_death(child, progress);
    /* A signal that ends the whole run reaches the worker too, and is no kernel's fault. */
    FP4_TRY(relay(parent, &(fp4_event){.kind = FP4_EVENT_TICK}, error));
    if (progress->phase == FP4_PHASE_IDLE) {
        if (made_progress && parent->reported < parent->rows)
            return FP4_OK;
        return fp4_fail(error, FP4_IO_ERROR, "the worker process %s", death.text);
    }
    fp4_event event = {.kind = FP4_EVENT_ROW, .outcome = progress->current};
    fp4_row_reject(&event.outcome.row, FP4_FAIL, death.text);
    FP4_TRY(relay(parent, &event, error));
    if (event.outcome.trial)
        parent->sweep->trials.items[event.outcome.trial - 1].has_failed = 1;
    return FP4_OK;
}

static fp4_status run_workers(supervisor *parent, fp4_error *error) {
    do {
        worker child;
        int64_t before = parent->reported + parent->trials;
        FP4_TRY(spawn(parent, &child, error));
        fp4_status status = watch(parent, &child, error);
        reap(&child, status != FP4_OK || child.stalled > 0);
        FP4_TRY(status);
        FP4_TRY(settle(parent, &child, parent->reported + parent->trials > before, error));
    } while (parent->reported < parent->rows);
    return FP4_OK;
}

fp4_status fp4_sweep_supervise(const fp4_request *request, const char *const *command,
                               double timeout_seconds, const fp4_observer *observer,
                               fp4_error *error) {
    supervisor parent = {.sweep = MAP_FAILED,
                         .memory = memfd_create("fp4lab-sweep", 0),
                         .command = command,
                         .timeout = timeout_seconds,
                         .observer = observer};
    if (parent.memory >= 0 && ftruncate(parent.memory, sizeof *parent.sweep) == 0)
        parent.sweep =
            mmap(NULL, sizeof *parent.sweep, PROT_READ | PROT_WRITE, MAP_SHARED, parent.memory, 0);
    fp4_status status = FP4_OK;
    if (parent.sweep == MAP_FAILED) {
        status = fail_system("share memory with", errno, error);
    } else {
        parent.sweep->request = *request;
        status = run_workers(&parent, error);
        (void)munmap(parent.sweep, sizeof *parent.sweep);
    }
    if (parent.memory >= 0)
        (void)close(parent.memory);
    return status;
}
