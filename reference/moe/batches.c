#include "reference/moe/batches.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "reference/patches.h"
#include "support/parallel.h"
#include "support/sizes.h"

enum { LOCKS = 64, MULTIPLIES_PER_THREAD = 1 << 20 };

struct fp4_token_locks {
    pthread_mutex_t of[LOCKS];
};

typedef struct walk {
    const fp4_moe *moe;
    fp4_batch_visitor visit;
    void *context;
    int64_t *pairs;  /* sorted by expert */
    int64_t *starts; /* in `pairs`, of each batch and of the end */
    int64_t batches;
    int threads_each;
    struct fp4_token_locks locks;
    fp4_status status; /* the first lock covers this and `error` */
    fp4_error *error;
} walk;

int64_t fp4_batch_lock(const fp4_expert_batch *batch, int64_t row) {
    int64_t token = batch->pairs[row] / batch->moe->top;
    pthread_mutex_lock(&batch->locks->of[token % LOCKS]);
    return token;
}

void fp4_batch_unlock(const fp4_expert_batch *batch, int64_t token) {
    pthread_mutex_unlock(&batch->locks->of[token % LOCKS]);
}

/* A counting sort. `ends` has a zero for each expert and one more. */
static void sort_pairs(walk *job, int64_t *ends) {
    const fp4_moe *moe = job->moe;
    int64_t pairs = moe->x.rows * moe->top;
    for (int64_t pair = 0; pair < pairs; pair++)
        ends[moe->ids[pair] + 1] += moe->ids[pair] >= 0;
    for (int64_t expert = 0; expert < moe->experts; expert++) {
        ends[expert + 1] += ends[expert];
        for (int64_t start = ends[expert]; start < ends[expert + 1]; start += FP4_PATCH_ROWS)
            job->starts[job->batches++] = start;
    }
    job->starts[job->batches] = ends[moe->experts];
    for (int64_t pair = 0; pair < pairs; pair++)
        if (moe->ids[pair] >= 0)
            job->pairs[ends[moe->ids[pair]]++] = pair;
}

static fp4_status gather(fp4_expert_batch *batch, fp4_error *error) {
    const fp4_moe *moe = batch->moe;
    int64_t count = batch->count, width = fp4_moe_width(moe), cols = moe->x.cols;
    int64_t rows = fp4_expert_rows(moe, &moe->gate_up), bytes = cols * fp4_dtype_size(moe->x.type);
    char *x = fp4_pool_alloc(batch->scratch, count, bytes, error);
    float *scales = fp4_pool_alloc(batch->scratch, rows + cols, sizeof *scales, error);
    batch->hidden = fp4_pool_alloc(batch->scratch, count * width, sizeof *batch->hidden, error);
    batch->outputs =
        fp4_pool_alloc(batch->scratch, count * fp4_max(rows, cols), sizeof *batch->outputs, error);
    if (!x || !scales || !batch->hidden || !batch->outputs)
        return FP4_NO_MEMORY;
    for (int64_t row = 0; row < count; row++)
        memcpy(x + row * bytes, fp4_floats_row(moe->x, batch->pairs[row] / moe->top).values,
               (size_t)bytes);
    batch->first = fp4_expert_product(moe, &moe->gate_up, batch->expert,
                                      (fp4_floats){moe->x.type, count, cols, x}, scales);
    batch->second =
        fp4_expert_product(moe, &moe->down, batch->expert,
                           (fp4_floats){FP4_BF16, count, width, batch->hidden}, scales + rows);
    return FP4_OK;
}

static void visit_batches(void *context, int64_t first, int64_t end, int worker) {
    (void)worker;
    walk *job = context;
    for (int64_t i = first; i < end; i++) {
        const int64_t *pairs = job->pairs + job->starts[i];
        fp4_pool scratch = {0};
        fp4_expert_batch batch = {.moe = job->moe,
                                  .expert = job->moe->ids[*pairs],
                                  .count = job->starts[i + 1] - job->starts[i],
                                  .pairs = pairs,
                                  .threads = job->threads_each,
                                  .scratch = &scratch,
                                  .locks = &job->locks};
        fp4_error cause;
        fp4_status status = gather(&batch, &cause);
        if (status == FP4_OK)
            status = job->visit(job->context, &batch, &cause);
        fp4_pool_free(&scratch);
        if (status == FP4_OK)
            continue;
        pthread_mutex_lock(job->locks.of);
        job->status = fp4_fail(job->error, status, "%s", cause.text);
        pthread_mutex_unlock(job->locks.of);
    }
}

fp4_status fp4_for_each_batch(const fp4_moe *moe, int threads, fp4_batch_visitor visit,
                              void *context, fp4_error *error) {
    int64_t pairs = moe->x.rows * moe->top;
    int64_t *memory = calloc((size_t)(2 * pairs + moe->experts + 2), sizeof *memory);
    if (!memory)
        return fp4_fail(error, FP4_NO_MEMORY, "no memory to sort the tokens by expert");
    walk job = {moe, visit, context, memory, memory + pairs, .error = error};
    sort_pairs(&job, memory + 2 * pairs + 1);
    double multiplies = (double)(pairs + 8 * job.batches) * (double)moe->x.cols *
                        (double)fp4_expert_rows(moe, &moe->gate_up);
    int workers = (int)fmin(fp4_thread_count(threads), 1 + multiplies / MULTIPLIES_PER_THREAD);
    job.threads_each = (int)fp4_divide_up(workers, fp4_max(job.batches, 1));
    for (int i = 0; i < LOCKS; i++)
        pthread_mutex_init(&job.locks.of[i], NULL);
    fp4_parallel_for(job.batches, 1, workers, visit_batches, &job);
    for (int i = 0; i < LOCKS; i++)
        pthread_mutex_destroy(&job.locks.of[i]);
    free(memory);
    return job.status;
}
