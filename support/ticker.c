#include "support/ticker.h"

#include <time.h>

static void *tick(void *argument) {
    static const struct timespec pause = {.tv_nsec = 10000000};
    fp4_ticker *ticker = argument;
    do {
        fp4_progress_show(&ticker->progress, 0, 0);
        (void)nanosleep(&pause, NULL);
    } while (ticker->is_running);
    return NULL;
}

void fp4_ticker_start(fp4_ticker *ticker, fp4_progress progress) {
    ticker->progress = progress;
    atomic_init(&ticker->is_running, 1);
    if (pthread_create(&ticker->thread, NULL, tick, ticker) != 0)
        ticker->is_running = 0;
}

void fp4_ticker_stop(fp4_ticker *ticker) {
    if (atomic_exchange(&ticker->is_running, 0))
        (void)pthread_join(ticker->thread, NULL);
    fp4_progress_clear(&ticker->progress);
}
