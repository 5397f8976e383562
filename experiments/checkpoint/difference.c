#include "experiments/checkpoint/difference.h"

#include <stdlib.h>
#include <string.h>

#include "experiments/checkpoint/stacks.h"
#include "experiments/tensors/inspect.h"
#include "experiments/tensors/named.h"
#include "experiments/tensors/source.h"
#include "support/line.h"

typedef struct side {
    const char *path;
    fp4_load_options options;
    fp4_catalog catalog;
    fp4_listing tensors; /* without parts, sorted by layer */
} side;

static int by_layer(const void *left, const void *right) {
    const fp4_listed *a = left, *b = right;
    int order = strcmp(a->layer, b->layer);
    return order ? order : strcmp(a->name, b->name);
}

static fp4_status list_side(fp4_pool *pool, side *checkpoint, fp4_error *error) {
    fp4_listing *tensors = &checkpoint->tensors;
    FP4_TRY(fp4_catalog_list(pool, &checkpoint->catalog, &checkpoint->options, FP4_HEADERS_ONLY,
                             tensors, error));
    int64_t kept = 0;
    for (int64_t i = 0; i < tensors->count; i++)
        if (!tensors->items[i].is_part)
            tensors->items[kept++] = tensors->items[i];
    tensors->count = kept;
    qsort(tensors->items, (size_t)kept, sizeof *tensors->items, by_layer);
    return FP4_OK;
}

static fp4_status open_sides(fp4_pool *pool, side sides[2], fp4_error *error) {
    int by_expert = 0;
    for (side *each = sides; each < sides + 2; each++) {
        FP4_TRY(fp4_catalog_read(pool, each->path, NULL, &each->catalog, error));
        by_expert |= fp4_has_split_stacks(&each->catalog);
    }
    for (side *each = sides; each < sides + 2; each++) {
        if (by_expert)
            FP4_TRY(fp4_about(each->path, fp4_stacks_split(pool, &each->catalog, error), error));
        FP4_TRY(list_side(pool, each, error));
    }
    return FP4_OK;
}

int fp4_holds_several(const char *name) {
    fp4_pool pool = {0};
    fp4_source source;
    side checkpoint = {.path = name};
    int several = fp4_source_find(&pool, name, &source, NULL) == FP4_OK &&
                  source.kind == FP4_SOURCE_CATALOG && !source.name &&
                  fp4_catalog_read(&pool, name, NULL, &checkpoint.catalog, NULL) == FP4_OK &&
                  list_side(&pool, &checkpoint, NULL) == FP4_OK && checkpoint.tensors.count > 1;
    /* The parts of a layer that is refused count singly, but the user meant one tensor. */
    several = several &&
              (checkpoint.catalog.count > FP4_STORED_PARTS || !checkpoint.tensors.items[0].fault);
    fp4_pool_free(&pool);
    return several;
}

static int is_same_array(const fp4_entry *a, const fp4_entry *b) {
    return strcmp(a->array.type_name, b->array.type_name) == 0 &&
           strcmp(fp4_array_shape_text(&a->array).text, fp4_array_shape_text(&b->array).text) ==
               0 &&
           a->bytes == b->bytes && (a->bytes > 0 || fp4_array_count(&a->array) == 0) &&
           memcmp(a->array.values, b->array.values, (size_t)a->bytes) == 0;
}

static fp4_status load(fp4_pool *pool, const side *from, const fp4_listed *item, fp4_tensor *tensor,
                       fp4_error *error) {
    static const fp4_load_options plain = {0};
    const fp4_load_options *options = item->convention ? &from->options : &plain;
    fp4_status status = fp4_named_load(pool, &from->catalog, item->name, options, tensor, error);
    tensor->name = from->path;
    return fp4_about(from->path, status, error);
}

/* Equal Qs of one format have the same codes and scales too, as for two tensors. */
static fp4_status compare_pair(fp4_pool *scratch, const side sides[2],
                               const fp4_listed *const items[2], fp4_checkpoint_difference *result,
                               fp4_error *error) {
    if (!items[0]->convention && !items[1]->convention &&
        is_same_array(items[0]->entry, items[1]->entry)) {
        result->equal++;
        return FP4_OK;
    }
    fp4_tensor expected, got;
    fp4_loss loss;
    FP4_TRY(load(scratch, &sides[0], items[0], &expected, error));
    FP4_TRY(load(scratch, &sides[1], items[1], &got, error));
    FP4_TRY(fp4_tensors_loss(&expected, &got, 0, &loss, error));
    fp4_code_comparison codes = {0};
    if (!loss.changed && expected.quantized && got.quantized &&
        expected.matrix.format == got.matrix.format)
        codes = fp4_compare_codes(&expected.matrix, &got.matrix);
    /* The loss is taken in f32, which does not show what only f64 holds. */
    int is_wide =
        expected.stored.element == FP4_ELEMENT_F64 && got.stored.element == FP4_ELEMENT_F64;
    if (loss.changed || codes.scales || codes.codes || is_wide)
        fp4_losses_add(&result->losses, items[0]->layer, &loss);
    else
        result->equal++;
    return FP4_OK;
}

static void release(const fp4_listed *item) {
    fp4_entry_release(item->entry);
    if (item->parts[FP4_STORED_SCALES])
        fp4_entry_release(item->parts[FP4_STORED_SCALES]);
}

static fp4_status add_unmatched(fp4_pool *pool, const fp4_listed *item, fp4_line reason,
                                fp4_checkpoint_difference *result, fp4_error *error) {
    fp4_unmatched *added = &result->unmatched[result->unmatched_count++];
    *added = (fp4_unmatched){item->layer, fp4_pool_format(pool, error, "%s", reason.text)};
    return added->reason ? FP4_OK : FP4_NO_MEMORY;
}

static fp4_status take_pair(fp4_pool *pool, const side sides[2], const fp4_listed *const items[2],
                            fp4_checkpoint_difference *result, fp4_error *error) {
    fp4_pool scratch = {0};
    fp4_error reason;
    fp4_status status = compare_pair(&scratch, sides, items, result, &reason);
    fp4_pool_free(&scratch);
    release(items[0]);
    release(items[1]);
    if (status == FP4_NO_MEMORY)
        return fp4_fail(error, status, "%s", reason.text);
    return status == FP4_OK ? FP4_OK : add_unmatched(pool, items[0], reason, result, error);
}

fp4_status fp4_checkpoints_compare(fp4_pool *pool, const char *expected, const char *got,
                                   const fp4_load_options *options, fp4_progress *progress,
                                   fp4_checkpoint_difference *result, fp4_error *error) {
    side sides[2] = {{.path = expected}, {.path = got, .options = *options}};
    FP4_TRY(open_sides(pool, sides, error));
    const fp4_listing *a = &sides[0].tensors, *b = &sides[1].tensors;
    *result = (fp4_checkpoint_difference){
        .losses.layers = fp4_pool_alloc(pool, a->count, sizeof(fp4_layer_loss), error),
        .unmatched = fp4_pool_alloc(pool, a->count + b->count, sizeof(fp4_unmatched), error)};
    if (!result->losses.layers || !result->unmatched)
        return FP4_NO_MEMORY;
    for (int64_t i = 0, j = 0; i < a->count || j < b->count;) {
        int order = i == a->count   ? 1
                    : j == b->count ? -1
                                    : strcmp(a->items[i].layer, b->items[j].layer);
        const fp4_listed *items[] = {a->items + i, b->items + j};
        int alone = order > 0;
        FP4_TRY(order == 0
                    ? take_pair(pool, sides, items, result, error)
                    : add_unmatched(pool, items[alone], fp4_linef("only in %s", sides[alone].path),
                                    result, error));
        i += order <= 0;
        j += order >= 0;
        fp4_progress_show(progress, i, a->count);
    }
    fp4_losses_rank(&result->losses);
    return FP4_OK;
}
