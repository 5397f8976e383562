#include "experiments/tensors/named.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "experiments/tensors/join.h"
#include "experiments/tensors/stored.h"

#define PATTERN "*{"
enum { MOST_JOINED = 16 };

typedef struct lookup {
    fp4_pool *pool;
    const fp4_catalog *catalog;
    const fp4_load_options *options;
} lookup;

fp4_status fp4_floats_load(const fp4_array *array, const fp4_load_options *options,
                           fp4_tensor *tensor, fp4_error *error) {
    if (array->element > FP4_ELEMENT_BITS16)
        return fp4_fail(error, FP4_INVALID,
                        "its type is %s: neither bf16, f16, f32 or f64, nor FP4 codes with their "
                        "scales beside them",
                        array->type_name);
    if (fp4_array_count(array) == 0)
        return fp4_fail(error, FP4_INVALID, "its shape is %s, which holds nothing",
                        fp4_array_shape_text(array).text);
    if (options->layouts)
        return fp4_fail(error, FP4_INVALID, "it holds floats, which have no shuffled layout");
    fp4_dtype type = array->element == FP4_ELEMENT_BITS16 ? FP4_BF16 : (fp4_dtype)array->element;
    *tensor =
        (fp4_tensor){.floats = {type, fp4_array_rows(array), fp4_array_cols(array), array->values},
                     .stored = *array};
    tensor->stored.values = NULL;
    return FP4_OK;
}

static const fp4_entry *find_array(const fp4_catalog *catalog, const char *name) {
    const fp4_entry *entry = fp4_catalog_find(catalog, name, "");
    return entry ? entry : fp4_catalog_find(catalog, name, ".weight");
}

static int exists(const lookup *in, const char *name) {
    fp4_stored stored;
    (void)fp4_stored_find(in->pool, in->catalog, name, &stored, NULL);
    return stored.convention || find_array(in->catalog, name);
}

static fp4_status take_one(const lookup *in, const char *name, fp4_tensor *tensor,
                           fp4_error *error) {
    fp4_stored stored;
    FP4_TRY(fp4_stored_find(in->pool, in->catalog, name, &stored, error));
    if (stored.convention)
        return fp4_stored_assemble(in->pool, &stored, in->options, tensor, error);
    const fp4_entry *entry = find_array(in->catalog, name);
    if (!entry)
        return fp4_fail(error, FP4_INVALID,
                        "no such tensor; 'fp4lab inspect' lists a file's tensors");
    return fp4_floats_load(&entry->array, in->options, tensor, error);
}

static fp4_status take_only(const lookup *in, fp4_tensor *tensor, fp4_error *error) {
    const fp4_catalog *catalog = in->catalog;
    if (catalog->count == 1)
        return take_one(in, catalog->entries[0].name, tensor, error);
    for (int64_t i = 0; i < catalog->count && catalog->count <= FP4_STORED_PARTS; i++) {
        fp4_stored stored;
        FP4_TRY(fp4_stored_find(in->pool, catalog, catalog->entries[i].name, &stored, error));
        int parts = 0;
        for (int part = 0; part < FP4_STORED_PARTS; part++)
            parts += stored.parts[part] != NULL;
        if (parts == catalog->count)
            return fp4_stored_assemble(in->pool, &stored, in->options, tensor, error);
    }
    return fp4_fail(error, FP4_INVALID,
                    "it holds %" PRId64
                    " tensors; name one as FILE:NAME ('fp4lab inspect' lists them)",
                    catalog->count);
}

static int names_parts(const char *name) {
    return strncmp(name, "codes=", strlen("codes=")) == 0;
}

static fp4_status parse_parts(fp4_pool *pool, const char *text, fp4_part_names *names,
                              fp4_error *error) {
    static const char *const keys[] = {"codes", "scales", "global", "divisor"};
    const char **fields[] = {&names->codes, &names->scales, &names->global, &names->divisor};
    char *rest = fp4_pool_format(pool, error, "%s", text);
    if (!rest)
        return FP4_NO_MEMORY;
    *names = (fp4_part_names){0};
    while (rest) {
        char *value = strsep(&rest, ",");
        const char *key = strsep(&value, "=");
        int i = 0;
        while (i < FP4_COUNT(keys) && strcmp(key, keys[i]) != 0)
            i++;
        if (!value || i == FP4_COUNT(keys) || *fields[i])
            return fp4_fail(
                error, FP4_INVALID,
                "'%s': the parts are codes=, scales=, and global= or divisor=, each once", key);
        *fields[i] = value;
    }
    return FP4_OK;
}

static fp4_status take_parts(const lookup *in, const char *text, fp4_tensor *tensor,
                             fp4_error *error) {
    fp4_part_names names;
    fp4_stored stored;
    FP4_TRY(parse_parts(in->pool, text, &names, error));
    FP4_TRY(fp4_stored_name(in->catalog, &names, &stored, error));
    return fp4_stored_assemble(in->pool, &stored, in->options, tensor, error);
}

/* The names that BEFORE{a,b}AFTER stands for. Without braces, that is the name itself. */
static fp4_status expand_braces(fp4_pool *pool, const char *name, const char *names[MOST_JOINED],
                                int *count, fp4_error *error) {
    const char *open = strchr(name, '{');
    const char *close = open ? strchr(open, '}') : NULL;
    names[0] = name;
    *count = !close;
    for (const char *at = open; close && at < close; at += 1 + strcspn(at + 1, ",}")) {
        if (*count == MOST_JOINED)
            return fp4_fail(error, FP4_INVALID, "at most %d tensors can be joined", MOST_JOINED);
        names[*count] = fp4_pool_format(pool, error, "%.*s%.*s%s", (int)(open - name), name,
                                        (int)strcspn(at + 1, ",}"), at + 1, close + 1);
        if (!names[(*count)++])
            return FP4_NO_MEMORY;
    }
    return FP4_OK;
}

/* One more than the highest number that a tensor has in the place of the star. A gap below it then
 * fails as a missing tensor, where counting upwards would give too few experts. */
static int64_t count_numbered(const fp4_catalog *catalog, const char *name, const char *star) {
    size_t before = (size_t)(star - name);
    int64_t count = 1;
    for (int64_t i = 0; i < catalog->count; i++) {
        const char *other = catalog->entries[i].name;
        char *end = NULL;
        if (strncmp(other, name, before) != 0)
            continue;
        int64_t number = strtoll(other + before, &end, 10);
        if (number >= count && (!star[1] || *end == star[1]))
            count = number < catalog->count ? number + 1 : catalog->count;
    }
    return count;
}

static const char *numbered(fp4_pool *pool, const char *name, int64_t number, fp4_error *error) {
    const char *star = strchr(name, '*');
    return star ? fp4_pool_format(pool, error, "%.*s%" PRId64 "%s", (int)(star - name), name,
                                  number, star + 1)
                : name;
}

static fp4_status take_pattern(const lookup *in, const char *pattern, fp4_tensor *tensor,
                               fp4_error *error) {
    const char *names[MOST_JOINED];
    fp4_joining all = {.matrices = 1};
    FP4_TRY(expand_braces(in->pool, pattern, names, &all.joined, error));
    const char *star = strchr(names[0], '*');
    if (star && in->catalog->partial)
        return fp4_fail(error, FP4_INVALID,
                        "other shards may hold more of the stack; name the index instead");
    all.is_stack = star != NULL;
    if (star)
        all.matrices = count_numbered(in->catalog, names[0], star);
    fp4_tensor *members =
        fp4_pool_alloc(in->pool, all.matrices * all.joined, sizeof *members, error);
    if (!members)
        return FP4_NO_MEMORY;
    for (int64_t i = 0; i < all.matrices * all.joined; i++) {
        const char *name = numbered(in->pool, names[i % all.joined], i / all.joined, error);
        if (!name)
            return FP4_NO_MEMORY;
        FP4_TRY(fp4_about(name, take_one(in, name, &members[i], error), error));
        members[i].name = name;
    }
    all.members = members;
    return fp4_tensors_join(in->pool, &all, tensor, error);
}

const char *fp4_named_start(fp4_pool *pool, const char *name, fp4_error *error) {
    fp4_part_names parts;
    int by_hand = names_parts(name) && parse_parts(pool, name, &parts, NULL) == FP4_OK;
    const char *layer = fp4_layer_name(pool, by_hand ? parts.codes : name, error);
    if (!layer)
        return NULL;
    size_t length = strcspn(layer, PATTERN);
    if (by_hand) {
        const char *others[] = {parts.scales, parts.global, parts.divisor};
        for (int i = 0; i < FP4_COUNT(others); i++)
            while (others[i] && strncmp(layer, others[i], length) != 0)
                length--;
    }
    return fp4_pool_format(pool, error, "%.*s", (int)length, layer);
}

fp4_status fp4_named_load(fp4_pool *pool, const fp4_catalog *catalog, const char *name,
                          const fp4_load_options *options, fp4_tensor *tensor, fp4_error *error) {
    lookup in = {pool, catalog, options};
    if (!name)
        return take_only(&in, tensor, error);
    /* A tensor may itself have such characters in its name. */
    if ((!names_parts(name) && !strpbrk(name, PATTERN)) || exists(&in, name))
        return take_one(&in, name, tensor, error);
    return names_parts(name) ? take_parts(&in, name, tensor, error)
                             : take_pattern(&in, name, tensor, error);
}
