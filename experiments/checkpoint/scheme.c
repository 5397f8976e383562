/* A plan as compressed-tensors' lists: every Linear module is a target, unless it is ignored. */
#include <ctype.h>
#include <string.h>

#include "experiments/checkpoint/plan.h"

/* Output layers that may be tied to the embedding, and so be missing from the file. */
static const char *const tied_leaves[] = {"lm_head", "embed_out", "proj_out", "decoder"};

/* Returns where `name` is in the NULL-ended list, which is its end if it is not. */
static const char **find(const char **list, const char *name) {
    while (*list && strcmp(*list, name) != 0)
        list++;
    return list;
}

static int is_word(const char *text) {
    while (isalnum((unsigned char)*text) || *text == '_')
        text++;
    return !*text;
}

typedef struct lists {
    const char **quantized_leaves, **ignored_leaves;
    const char **next_ignored;
} lists;

/* transformers renames the paths of some models as it loads them, but seldom their last part. So
 * where no layer with that part is quantized, the part is what is ignored. */
static fp4_status ignore(fp4_pool *pool, lists *all, const char *layer, fp4_error *error) {
    const char *leaf = fp4_layer_leaf(layer);
    const char **seen = find(all->ignored_leaves, leaf);
    if (*seen)
        return FP4_OK;
    const char *item = layer;
    if (!*find(all->quantized_leaves, leaf) && is_word(leaf)) {
        *seen = leaf;
        item = fp4_pool_format(pool, error, "re:(.*\\.)?%s$", leaf);
    }
    *all->next_ignored++ = item;
    return item ? FP4_OK : FP4_NO_MEMORY;
}

fp4_status fp4_model_plan_describe(fp4_pool *pool, fp4_model_plan *plan, fp4_error *error) {
    int64_t room = plan->count + FP4_COUNT(tied_leaves) + 1;
    const char **memory = fp4_pool_alloc(pool, 4 * room, sizeof *memory, error);
    if (!memory)
        return FP4_NO_MEMORY;
    lists all = {memory, memory + room, memory + 2 * room};
    plan->scheme.ignored = all.next_ignored;
    const char **next_target = plan->scheme.targets = memory + 3 * room;
    *next_target++ = "Linear";
    const fp4_planned *end = plan->tensors + plan->count;
    for (const fp4_planned *tensor = plan->tensors; tensor < end; tensor++) {
        if (tensor->fate != FP4_QUANTIZED)
            continue;
        const char *leaf = fp4_layer_leaf(tensor->layer);
        *find(all.quantized_leaves, leaf) = leaf;
        if (tensor->usual != FP4_QUANTIZED)
            *next_target++ = tensor->layer;
    }
    for (const fp4_planned *tensor = plan->tensors; tensor < end; tensor++)
        if (tensor->layer && tensor->fate != FP4_QUANTIZED)
            FP4_TRY(ignore(pool, &all, tensor->layer, error));
    for (int i = 0; i < FP4_COUNT(tied_leaves); i++)
        if (!*find(all.quantized_leaves, tied_leaves[i]))
            FP4_TRY(ignore(pool, &all, tied_leaves[i], error));
    return FP4_OK;
}
