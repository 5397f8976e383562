#include "python/operators/cache.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "python/operators/shim.h"

enum { MOST_GPUS = 128, MOST_PLANS = 1 << 16 };

typedef struct kept_plan {
    struct {
        int64_t task[9];
        int options[FP4_MAX_OPTIONS];
    } key;
    fp4_operator op;
} kept_plan;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static fp4_device *devices[1 + MOST_GPUS];
static void *plans; /* a tree of entries */
static int plan_count;

static void take_lock(void) {
    pthread_mutex_lock(&lock);
}

static void release_lock(void) {
    pthread_mutex_unlock(&lock);
}

/* A forked child has none of the CPU device's threads, so it opens its own. */
static void leave_parent(void) {
    devices[0] = NULL;
    release_lock();
}

__attribute__((constructor)) static void prepare_for_forks(void) {
    (void)pthread_atfork(take_lock, release_lock, leave_parent);
}

static fp4_status open_device(fp4_processor processor, fp4_device **place, fp4_error *error) {
    fp4_device *device = malloc(sizeof *device);
    if (!device)
        return fp4_fail(error, FP4_NO_MEMORY, "no memory for a device");
    fp4_status status = fp4_device_open(processor, device, error);
    if (status == FP4_OK)
        *place = device;
    else
        free(device);
    return status;
}

fp4_status fp4_cached_device(int index, fp4_device **device, fp4_error *error) {
    if (index < -1 || index >= MOST_GPUS)
        return fp4_fail(error, FP4_UNSUPPORTED, "there is no GPU %d", index);
    fp4_processor gpu = fp4_torch.is_rocm ? FP4_AMD_GPU : FP4_NVIDIA_GPU;
    take_lock();
    fp4_device **place = &devices[1 + index];
    fp4_status status = *place ? FP4_OK : open_device(index < 0 ? FP4_HOST_CPU : gpu, place, error);
    *device = *place;
    release_lock();
    return status;
}

static int compare_keys(const void *left, const void *right) {
    return memcmp(left, right, sizeof((kept_plan *)0)->key);
}

/* An entry that finds no memory is planned again the next time. */
static void keep(const kept_plan *made) {
    if (plan_count == MOST_PLANS) {
        tdestroy(plans, free);
        plans = NULL;
        plan_count = 0;
    }
    kept_plan *copy = malloc(sizeof *copy);
    kept_plan **node =
        copy ? tsearch(memcpy(copy, made, sizeof *copy), &plans, compare_keys) : NULL;
    if (node && *node == copy)
        plan_count++;
    else
        free(copy);
}

fp4_status fp4_cached_operator(fp4_device *device, const fp4_instance *instance, unsigned weights,
                               fp4_operator *op, fp4_error *error) {
    const fp4_task *task = &instance->task;
    fp4_shape shape = task->shape;
    kept_plan wanted = {.key.task = {shape.m, shape.n, shape.k, shape.l, task->problem,
                                     task->out_type, task->constant_weights, weights,
                                     (intptr_t)device}};
    memcpy(wanted.key.options, instance->options, sizeof wanted.key.options);
    take_lock();
    kept_plan **node = tfind(&wanted, &plans, compare_keys);
    if (node)
        *op = (*node)->op;
    release_lock();
    if (node)
        return FP4_OK;

    FP4_TRY(weights == FP4_READS_PACKED_B
                ? fp4_operator_create_for(device, instance, weights, &wanted.op, error)
                : fp4_operator_create(device, task, weights != 0, &wanted.op, error));
    *op = wanted.op;
    take_lock();
    keep(&wanted);
    release_lock();
    return FP4_OK;
}
