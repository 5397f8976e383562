#include "experiments/checkpoint/stacks.h"

#include <inttypes.h>
#include <string.h>

#include "experiments/tensors/names.h"

#define GATE_UP "gate_up_proj"
#define DOWN "down_proj"
enum { MATRICES = 3 }; /* of one expert */

typedef struct stack_pair {
    const char *stem; /* ends with "experts." */
    const fp4_entry *gate_up, *down;
} stack_pair;

static int is_stack(const fp4_entry *entry) {
    if (!entry || entry->array.element > FP4_ELEMENT_F64 || entry->array.rank != 3)
        return 0;
    const int64_t *shape = entry->array.shape;
    return shape[0] > 0 && shape[2] >= fp4_block_size(FP4_NVFP4);
}

/* The pair that `entry` is half of. Its stem stays NULL if there is none. */
static fp4_status find_pair(fp4_pool *pool, const fp4_catalog *catalog, const fp4_entry *entry,
                            stack_pair *pair, fp4_error *error) {
    *pair = (stack_pair){0};
    if (!fp4_ends_with(entry->name, ".experts." GATE_UP) &&
        !fp4_ends_with(entry->name, ".experts." DOWN))
        return FP4_OK;
    int length = (int)(strrchr(entry->name, '.') + 1 - entry->name);
    const char *stem = fp4_pool_format(pool, error, "%.*s", length, entry->name);
    if (!stem)
        return FP4_NO_MEMORY;
    const fp4_entry *gate_up = fp4_catalog_find(catalog, stem, GATE_UP);
    const fp4_entry *down = fp4_catalog_find(catalog, stem, DOWN);
    if (!is_stack(gate_up) || !is_stack(down))
        return FP4_OK;
    const int64_t *first = gate_up->array.shape, *second = down->array.shape;
    if (first[0] == second[0] && first[1] == 2 * second[2] && first[2] == second[1])
        *pair = (stack_pair){stem, gate_up, down};
    return FP4_OK;
}

/* Matrix `index` of a stack that is cut into `count`. */
static fp4_entry slice(const fp4_entry *stack, int64_t index, int64_t count) {
    fp4_entry part = *stack;
    part.bytes = stack->bytes / count;
    part.offset += index * part.bytes;
    part.array.values = (const uint8_t *)stack->array.values + index * part.bytes;
    part.array.rank = 2;
    part.array.shape[0] = fp4_array_rows(&stack->array) / count;
    part.array.shape[1] = fp4_array_cols(&stack->array);
    return part;
}

static fp4_status add_matrices(fp4_pool *pool, const stack_pair *pair, fp4_catalog *split,
                               fp4_error *error) {
    static const char *const leaves[MATRICES] = {"gate_proj", "up_proj", DOWN};
    int64_t experts = pair->down->array.shape[0];
    for (int64_t expert = 0; expert < experts; expert++) {
        fp4_entry parts[MATRICES] = {slice(pair->gate_up, 2 * expert, 2 * experts),
                                     slice(pair->gate_up, 2 * expert + 1, 2 * experts),
                                     slice(pair->down, expert, experts)};
        for (int i = 0; i < MATRICES; i++) {
            parts[i].name = fp4_pool_format(pool, error, "%s%" PRId64 ".%s.weight", pair->stem,
                                            expert, leaves[i]);
            if (!parts[i].name)
                return FP4_NO_MEMORY;
            split->entries[split->count++] = parts[i];
        }
    }
    return FP4_OK;
}

fp4_status fp4_stacks_split(fp4_pool *pool, fp4_catalog *catalog, fp4_error *error) {
    stack_pair *pairs = fp4_pool_alloc(pool, catalog->count, sizeof *pairs, error);
    if (!pairs)
        return FP4_NO_MEMORY;
    int64_t room = catalog->count;
    for (int64_t i = 0; i < catalog->count; i++) {
        FP4_TRY(find_pair(pool, catalog, &catalog->entries[i], &pairs[i], error));
        if (pairs[i].down == &catalog->entries[i])
            room += MATRICES * pairs[i].down->array.shape[0];
    }
    fp4_catalog split = *catalog;
    split.count = 0;
    split.entries = fp4_pool_alloc(pool, room, sizeof *split.entries, error);
    if (!split.entries)
        return FP4_NO_MEMORY;
    for (int64_t i = 0; i < catalog->count; i++) {
        if (!pairs[i].stem)
            split.entries[split.count++] = catalog->entries[i];
        else if (pairs[i].down == &catalog->entries[i])
            FP4_TRY(add_matrices(pool, &pairs[i], &split, error));
    }
    *catalog = split;
    return fp4_catalog_sort(catalog, error);
}

int fp4_has_split_stacks(const fp4_catalog *catalog) {
    for (int64_t i = 0; i < catalog->count; i++)
        if (strstr(catalog->entries[i].name, ".experts.0." DOWN "."))
            return 1;
    return 0;
}
