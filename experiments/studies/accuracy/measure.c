#include "experiments/studies/accuracy/accuracy.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "experiments/harness/data/random.h"
#include "experiments/tensors/catalog.h"
#include "experiments/tensors/measure.h"
#include "experiments/tensors/source.h"

enum { RANDOM_ROWS = 1024, RANDOM_COLS = 4096 };

/* Until the set is closed, its figures are sums over tensors, weighted by their sizes. */
static fp4_status add_recipe(fp4_pool *pool, fp4_accuracy_set *set, fp4_tensor tensor,
                             fp4_recipe recipe, fp4_error *error) {
    fp4_loss loss;
    FP4_TRY(fp4_tensor_quantize(pool, &tensor, recipe, NULL, 0, error));
    FP4_TRY(fp4_tensor_loss(&tensor, 0, &loss, error));
    if (loss.not_finite)
        return fp4_fail(error, FP4_INVALID, "%s: it holds NaN or Inf, before or after %s",
                        tensor.name, fp4_recipe_name(recipe));
    set->relative_rms[recipe] += pow(fp4_loss_relative(&loss), 2) * (double)loss.count;
    set->flushed[recipe] += (double)loss.flushed;
    return FP4_OK;
}

typedef struct tally {
    int64_t done, total; /* matrices */
    fp4_progress *progress;
} tally;

static fp4_status add_tensor(fp4_accuracy_set *set, const fp4_tensor *tensor, tally *matrices,
                             fp4_error *error) {
    for (int recipe = 0; recipe < FP4_RECIPE_COUNT; recipe++) {
        fp4_progress_show(matrices->progress, matrices->done * FP4_RECIPE_COUNT + recipe,
                          matrices->total * FP4_RECIPE_COUNT);
        fp4_pool pool = {0};
        fp4_status status = add_recipe(&pool, set, *tensor, (fp4_recipe)recipe, error);
        fp4_pool_free(&pool);
        FP4_TRY(status);
    }
    set->elements += (uint64_t)fp4_array_count(&tensor->stored);
    matrices->done++;
    return FP4_OK;
}

static fp4_status close_set(fp4_accuracy *accuracy, fp4_accuracy_set *set, fp4_error *error) {
    if (accuracy->count == FP4_MAX_ACCURACY_SETS)
        return fp4_fail(error, FP4_INVALID, "there can be %d sets of data", FP4_MAX_ACCURACY_SETS);
    for (int recipe = 0; recipe < FP4_RECIPE_COUNT; recipe++) {
        set->relative_rms[recipe] = sqrt(set->relative_rms[recipe] / (double)set->elements);
        set->flushed[recipe] /= (double)set->elements;
    }
    accuracy->sets[accuracy->count++] = *set;
    return FP4_OK;
}

static fp4_status add_bells(fp4_pool *pool, fp4_accuracy *accuracy, uint64_t seed,
                            fp4_error *error) {
    static const struct {
        const char *data, *source;
        int freedom;
    } kinds[] = {{"normal", "standard normal", 0}, {"heavy-tailed", "Student's t(3)", 3}};
    fp4_bell *bell = fp4_pool_alloc(pool, 1, sizeof *bell, error);
    uint16_t *values = fp4_pool_alloc(pool, RANDOM_ROWS * RANDOM_COLS, sizeof *values, error);
    if (!bell || !values)
        return FP4_NO_MEMORY;
    for (int i = 0; i < FP4_COUNT(kinds); i++) {
        fp4_random random = {seed};
        fp4_bell_init(bell, kinds[i].freedom, 1);
        fp4_bell_draw(bell, &random, values, RANDOM_ROWS * RANDOM_COLS);
        fp4_tensor tensor = {.name = kinds[i].data,
                             .floats = {FP4_BF16, RANDOM_ROWS, RANDOM_COLS, values},
                             .stored = {.rank = 2, .shape = {RANDOM_ROWS, RANDOM_COLS}}};
        fp4_accuracy_set set = {0};
        (void)snprintf(set.data, sizeof set.data, "%s", kinds[i].data);
        (void)snprintf(set.source, sizeof set.source, "%s, seed %" PRIu64, kinds[i].source, seed);
        FP4_TRY(add_tensor(&set, &tensor, &(tally){0}, error));
        FP4_TRY(close_set(accuracy, &set, error));
    }
    return FP4_OK;
}

fp4_status fp4_accuracy_add_random(fp4_accuracy *accuracy, uint64_t seed, fp4_error *error) {
    fp4_pool pool = {0};
    fp4_status status = add_bells(&pool, accuracy, seed, error);
    fp4_pool_free(&pool);
    return status;
}

static int is_float_matrix(const fp4_array *array) {
    return array->element <= FP4_ELEMENT_F64 && array->rank >= 2 && fp4_array_count(array) > 0 &&
           fp4_array_cols(array) % fp4_block_size(FP4_MXFP4) == 0;
}

static fp4_status add_checkpoint(fp4_pool *pool, fp4_accuracy_set *set, const char *path,
                                 tally *matrices, fp4_error *error) {
    fp4_catalog catalog;
    FP4_TRY(fp4_catalog_read(pool, path, NULL, &catalog, error));
    for (int64_t i = 0; i < catalog.count; i++)
        matrices->total += is_float_matrix(&catalog.entries[i].array);
    for (int64_t i = 0; i < catalog.count; i++) {
        const fp4_array *array = &catalog.entries[i].array;
        if (!is_float_matrix(array))
            continue;
        fp4_tensor tensor = {.name = catalog.entries[i].name,
                             .floats = {(fp4_dtype)array->element, fp4_array_rows(array),
                                        fp4_array_cols(array), array->values},
                             .stored = *array};
        FP4_TRY(fp4_about(path, add_tensor(set, &tensor, matrices, error), error));
    }
    if (matrices->total == 0)
        return fp4_fail(error, FP4_INVALID,
                        "%s: it has no float matrix whose K is a multiple of 32", path);
    return FP4_OK;
}

static fp4_status add_named(fp4_pool *pool, fp4_accuracy_set *set, const char *name,
                            tally *matrices, fp4_error *error) {
    fp4_source source;
    if (fp4_source_find(pool, name, &source, NULL) == FP4_OK && source.kind == FP4_SOURCE_CATALOG &&
        !source.name)
        return add_checkpoint(pool, set, source.path, matrices, error);
    fp4_tensor tensor;
    FP4_TRY(fp4_tensor_load(pool, name, NULL, &tensor, error));
    matrices->total = 1;
    return add_tensor(set, &tensor, matrices, error);
}

fp4_status fp4_accuracy_add_weights(fp4_accuracy *accuracy, const char *name, const char *label,
                                    fp4_progress *progress, fp4_error *error) {
    fp4_pool pool = {0};
    fp4_accuracy_set set = {0};
    tally matrices = {.progress = progress};
    fp4_status status = add_named(&pool, &set, name, &matrices, error);
    fp4_pool_free(&pool);
    FP4_TRY(status);
    (void)snprintf(set.data, sizeof set.data, "%s", label);
    (void)snprintf(set.source, sizeof set.source, "real weights, %" PRId64 " matri%s",
                   matrices.total, matrices.total == 1 ? "x" : "ces");
    return close_set(accuracy, &set, error);
}
