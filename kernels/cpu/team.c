#include "kernels/cpu/team.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "reference/float_mode.h"

/* Waking a sleeping thread takes tens of microseconds, so one that waits first polls about as long.
 */
enum { POLLS = 200 };

struct fp4_team {
    pthread_mutex_t turn; /* held by the caller for a whole run */
    pthread_mutex_t lock; /* over all below but `next_block`; the atomics are polled without it */
    pthread_cond_t started, finished;
    _Atomic int64_t runs;
    _Atomic int busy; /* helpers inside the present run */
    int stopping, helpers, numbered;

    fp4_cpu_kernel kernel; /* NULL between runs */
    const void *parameters;
    int64_t blocks;
    _Atomic int64_t next_block;

    pthread_t threads[];
};

static void take_blocks(fp4_team *team, fp4_cpu_kernel kernel, int worker) {
    for (int64_t block; (block = atomic_fetch_add(&team->next_block, 1)) < team->blocks;)
        kernel(team->parameters, block, worker);
}

/* Waits for a run after `seen`, and helps with it unless it is over. Returns 0 to stop. */
static int help_once(fp4_team *team, int64_t *seen, int worker) {
    for (int i = 0; i < POLLS && team->runs == *seen; i++)
        sched_yield();
    pthread_mutex_lock(&team->lock);
    while (team->runs == *seen && !team->stopping)
        pthread_cond_wait(&team->started, &team->lock);
    *seen = team->runs;
    fp4_cpu_kernel kernel = team->kernel;
    if (kernel) {
        team->busy++;
        pthread_mutex_unlock(&team->lock);
        take_blocks(team, kernel, worker);
        pthread_mutex_lock(&team->lock);
        if (--team->busy == 0)
            pthread_cond_signal(&team->finished);
    }
    int goes_on = !team->stopping;
    pthread_mutex_unlock(&team->lock);
    return goes_on;
}

static void *help(void *argument) {
    FP4_DEFAULT_FLOAT_MODE;
    fp4_team *team = argument;
    pthread_mutex_lock(&team->lock);
    int worker = ++team->numbered;
    pthread_mutex_unlock(&team->lock);
    for (int64_t seen = 0; help_once(team, &seen, worker);) {
    }
    return NULL;
}

fp4_team *fp4_team_create(int size) {
    fp4_team *team = calloc(1, sizeof *team + (size_t)size * sizeof(pthread_t));
    if (!team)
        return NULL;
    pthread_mutex_init(&team->turn, NULL);
    pthread_mutex_init(&team->lock, NULL);
    pthread_cond_init(&team->started, NULL);
    pthread_cond_init(&team->finished, NULL);
    while (team->helpers < size - 1 &&
           pthread_create(&team->threads[team->helpers], NULL, help, team) == 0)
        team->helpers++;
    return team;
}

void fp4_team_destroy(fp4_team *team) {
    if (!team)
        return;
    pthread_mutex_lock(&team->lock);
    team->stopping = 1;
    pthread_cond_broadcast(&team->started);
    pthread_mutex_unlock(&team->lock);
    for (int i = 0; i < team->helpers; i++)
        pthread_join(team->threads[i], NULL);
    pthread_cond_destroy(&team->finished);
    pthread_cond_destroy(&team->started);
    pthread_mutex_destroy(&team->lock);
    pthread_mutex_destroy(&team->turn);
    free(team);
}

int fp4_team_size(const fp4_team *team) {
    return team->helpers + 1;
}

static void run_together(fp4_team *team, fp4_cpu_kernel kernel, const void *parameters,
                         int64_t blocks) {
    pthread_mutex_lock(&team->lock);
    team->kernel = kernel;
    team->parameters = parameters;
    team->blocks = blocks;
    team->next_block = 0;
    team->runs++;
    pthread_mutex_unlock(&team->lock);
    pthread_cond_broadcast(&team->started);

    take_blocks(team, kernel, 0);

    for (int i = 0; i < POLLS && team->busy > 0; i++)
        sched_yield();
    pthread_mutex_lock(&team->lock);
    team->kernel = NULL;
    while (team->busy > 0)
        pthread_cond_wait(&team->finished, &team->lock);
    pthread_mutex_unlock(&team->lock);
}

void fp4_team_run(fp4_team *team, fp4_cpu_kernel kernel, const void *parameters, int64_t blocks) {
    FP4_DEFAULT_FLOAT_MODE;
    pthread_mutex_lock(&team->turn);
    if (blocks == 1)
        kernel(parameters, 0, 0);
    else
        run_together(team, kernel, parameters, blocks);
    pthread_mutex_unlock(&team->turn);
}
