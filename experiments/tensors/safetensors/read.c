#include "experiments/tensors/safetensors.h"

#ifdef FP4_HAVE_JANSSON

#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

enum { LENGTH_BYTES = 8 };

static const struct {
    const char *name;
    int bits;
    fp4_element element;
} types[] = {
    {"BF16", 16, FP4_ELEMENT_BF16},    {"F16", 16, FP4_ELEMENT_F16},
    {"F32", 32, FP4_ELEMENT_F32},      {"F64", 64, FP4_ELEMENT_F64},
    {"U8", 8, FP4_ELEMENT_U8},         {"I8", 8, FP4_ELEMENT_U8},
    {"F8_E4M3", 8, FP4_ELEMENT_E4M3},  {"F8_E8M0", 8, FP4_ELEMENT_E8M0},
    {"F4", 4, FP4_ELEMENT_F4},         {"U16", 16, FP4_ELEMENT_BITS16},
    {"I16", 16, FP4_ELEMENT_BITS16},   {"BOOL", 8, FP4_ELEMENT_OTHER},
    {"U32", 32, FP4_ELEMENT_WORD},     {"I32", 32, FP4_ELEMENT_WORD},
    {"U64", 64, FP4_ELEMENT_OTHER},    {"I64", 64, FP4_ELEMENT_OTHER},
    {"F8_E5M2", 8, FP4_ELEMENT_OTHER},
};

/* A tensor of another type can still be listed and copied: its offsets give its size. */
static fp4_status set_type(fp4_entry *entry, const char *name, fp4_error *error) {
    fp4_array *array = &entry->array;
    if (strlen(name) >= sizeof array->type_name)
        return fp4_fail(error, FP4_INVALID, "its type '%.40s' is unknown", name);
    memcpy(array->type_name, name, strlen(name) + 1);
    array->element = FP4_ELEMENT_OTHER;
    for (int i = 0; i < FP4_COUNT(types); i++) {
        if (strcmp(name, types[i].name) != 0)
            continue;
        int64_t bits = fp4_array_count(array) * types[i].bits;
        if (bits % 8 != 0 || bits / 8 != entry->bytes)
            return fp4_fail(error, FP4_INVALID, "%s of %s does not take its %" PRId64 " bytes",
                            fp4_array_shape_text(array).text, name, entry->bytes);
        array->element = types[i].element;
    }
    return FP4_OK;
}

static fp4_status read_shape(const json_t *shape, fp4_array *array, fp4_error *error) {
    if (!json_is_array(shape) || json_array_size(shape) > FP4_MAX_RANK)
        return fp4_fail(error, FP4_INVALID, "its shape is not a list of at most %d sizes",
                        FP4_MAX_RANK);
    array->rank = (int)json_array_size(shape);
    for (int i = 0; i < array->rank; i++) {
        const json_t *size = json_array_get(shape, (size_t)i);
        if (!json_is_integer(size))
            return fp4_fail(error, FP4_INVALID, "its shape holds something other than integers");
        array->shape[i] = json_integer_value(size);
    }
    return fp4_array_validate(array, error);
}

static fp4_status read_entry(json_t *about, fp4_mapping data, fp4_entry *entry, fp4_error *error) {
    const char *type = NULL;
    json_t *shape = NULL;
    json_int_t first = 0;
    json_int_t end = 0;
    if (json_unpack(about, "{s:s, s:o, s:[II!]}", "dtype", &type, "shape", &shape, "data_offsets",
                    &first, &end) != 0 ||
        first < 0 || end < first)
        return fp4_fail(error, FP4_INVALID, "it lacks a valid dtype, shape or data_offsets");
    if (end > data.size)
        return fp4_fail(error, FP4_INVALID,
                        "the file is truncated: the tensor ends at %" PRId64
                        ", but the data has %" PRId64 " bytes",
                        (int64_t)end, data.size);
    entry->array.values = data.bytes + first;
    entry->bytes = end - first;
    FP4_TRY(read_shape(shape, &entry->array, error));
    return set_type(entry, type, error);
}

static int by_position(const void *left, const void *right) {
    const fp4_entry *a = left;
    const fp4_entry *b = right;
    if (a->array.values != b->array.values)
        return (const uint8_t *)a->array.values < (const uint8_t *)b->array.values ? -1 : 1;
    return (a->bytes > b->bytes) - (a->bytes < b->bytes);
}

static fp4_status check_coverage(fp4_catalog *catalog, fp4_mapping data, fp4_error *error) {
    qsort(catalog->entries, (size_t)catalog->count, sizeof(fp4_entry), by_position);
    int64_t covered = 0;
    for (int64_t i = 0; i < catalog->count; i++) {
        const fp4_entry *entry = &catalog->entries[i];
        int64_t first = (const uint8_t *)entry->array.values - data.bytes;
        if (first != covered)
            return fp4_fail(error, FP4_INVALID, "'%s' %s", entry->name,
                            first < covered ? "overlaps another tensor"
                                            : "follows a hole in the data");
        covered += entry->bytes;
    }
    if (covered != data.size)
        return fp4_fail(error, FP4_INVALID, "it is too long: %" PRId64 " bytes follow its tensors",
                        data.size - covered);
    return FP4_OK;
}

static fp4_status keep_metadata(fp4_pool *pool, const json_t *metadata, fp4_catalog *catalog,
                                fp4_error *error) {
    if (!json_is_object(metadata))
        return FP4_OK;
    size_t size = json_dumpb(metadata, NULL, 0, JSON_COMPACT);
    char *text = fp4_pool_alloc(pool, (int64_t)size + 1, 1, error);
    if (!text)
        return FP4_NO_MEMORY;
    (void)json_dumpb(metadata, text, size, JSON_COMPACT);
    catalog->metadata = text;
    return FP4_OK;
}

static fp4_status read_header(fp4_pool *pool, json_t *header, fp4_mapping data,
                              fp4_catalog *catalog, fp4_error *error) {
    *catalog = (fp4_catalog){.container = FP4_SAFETENSORS};
    FP4_TRY(keep_metadata(pool, json_object_get(header, "__metadata__"), catalog, error));
    (void)json_object_del(header, "__metadata__");
    catalog->entries =
        fp4_pool_alloc(pool, (int64_t)json_object_size(header), sizeof(fp4_entry), error);
    if (!catalog->entries)
        return FP4_NO_MEMORY;
    for (void *at = json_object_iter(header); at; at = json_object_iter_next(header, at)) {
        fp4_entry *entry = &catalog->entries[catalog->count++];
        entry->name = fp4_pool_format(pool, error, "%s", json_object_iter_key(at));
        if (!entry->name)
            return FP4_NO_MEMORY;
        FP4_TRY(fp4_about(entry->name, read_entry(json_object_iter_value(at), data, entry, error),
                          error));
    }
    FP4_TRY(check_coverage(catalog, data, error));
    return fp4_catalog_sort(catalog, error);
}

fp4_status fp4_safetensors_parse(fp4_pool *pool, fp4_mapping file, fp4_catalog *catalog,
                                 fp4_error *error) {
    uint64_t length = 0;
    if (file.size <= LENGTH_BYTES || file.bytes[LENGTH_BYTES] != '{')
        return fp4_fail(error, FP4_INVALID, "it is not a .npy, safetensors or GGUF file");
    memcpy(&length, file.bytes, LENGTH_BYTES);
    if (length > FP4_MAX_JSON_BYTES)
        return fp4_fail(error, FP4_INVALID, "its header claims %" PRIu64 " bytes; the limit is %d",
                        length, FP4_MAX_JSON_BYTES);
    int64_t start = LENGTH_BYTES + (int64_t)length;
    if (start > file.size)
        return fp4_fail(error, FP4_INVALID, "it is truncated inside its header");
    json_error_t cause;
    json_t *header =
        json_loadb((const char *)file.bytes + LENGTH_BYTES, length, JSON_REJECT_DUPLICATES, &cause);
    if (!header)
        return fp4_fail(error, FP4_INVALID, "its header is not valid JSON: %s", cause.text);
    fp4_mapping data = {file.bytes + start, file.size - start};
    fp4_status status = read_header(pool, header, data, catalog, error);
    json_decref(header);
    FP4_TRY(status);
    for (int64_t i = 0; i < catalog->count; i++)
        catalog->entries[i].offset = (const uint8_t *)catalog->entries[i].array.values - file.bytes;
    FP4_TRY(fp4_mark_by_header(pool, catalog, error));
    return fp4_mark_by_tensors(pool, catalog, error);
}

#endif
