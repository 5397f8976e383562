#include "experiments/tensors/safetensors.h"

#ifdef FP4_HAVE_JANSSON

#include <stdlib.h>
#include <string.h>

#include "experiments/tensors/safetensors/json.h"

json_t *fp4_json_shape(const fp4_array *array) {
    json_t *shape = json_array();
    int failed = 0;
    for (int i = 0; i < array->rank; i++)
        failed |= json_array_append_new(shape, json_integer(array->shape[i]));
    if (failed)
        json_decref(shape);
    return failed ? NULL : shape;
}

fp4_status fp4_json_write(FILE *stream, json_t *root, int incomplete, fp4_error *error) {
    char *text = incomplete ? NULL : json_dumps(root, JSON_INDENT(2));
    json_decref(root);
    if (!text)
        return fp4_fail(error, FP4_INVALID,
                        "cannot write JSON: a name is not UTF-8, or memory is short");
    (void)fprintf(stream, "%s\n", text);
    free(text);
    return FP4_OK;
}

static json_t *describe(const fp4_entry *entry, int64_t offset) {
    return json_pack("{s:s, s:o, s:[II]}", "dtype", entry->array.type_name, "shape",
                     fp4_json_shape(&entry->array), "data_offsets", (json_int_t)offset,
                     (json_int_t)offset + entry->bytes);
}

static fp4_status fill(json_t *header, const fp4_catalog *catalog, fp4_error *error) {
    if (catalog->metadata &&
        json_object_set_new(header, "__metadata__", json_loads(catalog->metadata, 0, NULL)) != 0)
        return fp4_fail(error, FP4_NO_MEMORY, "out of memory for its header");
    int64_t offset = 0;
    for (int64_t i = 0; i < catalog->count; i++) {
        const fp4_entry *entry = &catalog->entries[i];
        if (strcmp(entry->name, "__metadata__") == 0 ||
            json_object_set_new(header, entry->name, describe(entry, offset)) != 0)
            return fp4_fail(error, FP4_INVALID, "'%s' cannot be a tensor's name", entry->name);
        offset += entry->bytes;
    }
    return FP4_OK;
}

fp4_status fp4_safetensors_write_header(FILE *stream, const fp4_catalog *catalog,
                                        fp4_error *error) {
    json_t *header = json_object();
    fp4_status status = fill(header, catalog, error);
    char *text = status == FP4_OK ? json_dumps(header, JSON_COMPACT) : NULL;
    json_decref(header);
    FP4_TRY(status);
    if (!text)
        return fp4_fail(error, FP4_NO_MEMORY, "out of memory for its header");
    uint64_t length = (strlen(text) + 7) / 8 * 8; /* spaces align the data */
    (void)fwrite(&length, sizeof length, 1, stream);
    (void)fprintf(stream, "%-*s", (int)length, text);
    free(text);
    return FP4_OK;
}

fp4_status fp4_shards_write_index(FILE *stream, const fp4_entry *entries, int64_t count,
                                  fp4_error *error) {
    json_t *map = json_object();
    json_int_t bytes = 0;
    int failed = 0;
    for (const fp4_entry *entry = entries; entry < entries + count; entry++) {
        failed |= json_object_set_new(map, entry->name, json_string(entry->file));
        bytes += entry->bytes;
    }
    json_t *index = json_pack("{s:{s:I}, s:o}", "metadata", "total_size", bytes, "weight_map", map);
    return fp4_json_write(stream, index, failed, error);
}

#endif
