#include "support/progress.h"

#include <inttypes.h>
#include <time.h>
#include <unistd.h>

/* In seconds: until the first line, and between lines. */
static const struct { double first, between; } in_log = {5, 15}, on_terminal = {2, 0.2};

static double now(void) {
    struct timespec time = {0};
    (void)clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

fp4_progress fp4_progress_start(FILE *to, const char *unit) {
    fp4_progress progress = {to, unit, now(), .is_terminal = isatty(fileno(to))};
    progress.next = progress.start + (progress.is_terminal ? on_terminal : in_log).first;
    return progress;
}

void fp4_progress_show(fp4_progress *progress, int64_t done, int64_t total) {
    if (!progress || now() < progress->next)
        return;
    fp4_progress_clear(progress);
    if (total > 0)
        (void)fprintf(progress->to, "%" PRId64 " of %" PRId64 " ", done, total);
    else if (done > 0)
        (void)fprintf(progress->to, "%" PRId64 " ", done);
    (void)fprintf(progress->to, "%s after %.0f s%s", progress->unit, now() - progress->start,
                  progress->is_terminal ? "" : "\n");
    progress->is_shown = progress->is_terminal;
    progress->next = now() + (progress->is_terminal ? on_terminal : in_log).between;
}

void fp4_progress_clear(fp4_progress *progress) {
    if (!progress || !progress->is_shown)
        return;
    (void)fputs("\r\033[K", progress->to);
    progress->is_shown = 0;
}
