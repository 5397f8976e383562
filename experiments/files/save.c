#include "experiments/files/save.h"

#include <string.h>

#include "experiments/files/names.h"
#include "experiments/files/npy.h"
#include "experiments/files/safetensors.h"
#include "experiments/files/stored.h"
#include "reference/sizes.h"

/* A tensor in a safetensors file. With a NULL name, `path` is a .npy file or a prefix. */
typedef struct destination {
    const char *path, *name;
} destination;

static fp4_status find_destination(fp4_pool *pool, const char *text, destination *to,
                                   fp4_error *error) {
    static const char *const unwritten[] = {".gguf", ".npz", ".pt"};
    static const char marker[] = ".safetensors:";
    const char *split = strstr(text, marker);
    *to = (destination){text, fp4_ends_with(text, ".safetensors") ? "tensor" : NULL};
    if (split) {
        to->name = split + strlen(marker);
        to->path = fp4_pool_format(pool, error, "%.*s", (int)(to->name - text) - 1, text);
        if (!to->path)
            return FP4_NO_MEMORY;
    }
    for (int i = 0; i < FP4_COUNT(unwritten) && !to->name; i++)
        if (fp4_ends_with(text, unwritten[i]) || strstr(text, ".gguf:"))
            return fp4_fail(error, FP4_UNSUPPORTED, "%s: only .npy and safetensors are written",
                            text);
    if (!*text || fp4_ends_with(text, "/") || (to->name && !*to->name))
        return fp4_fail(error, FP4_INVALID, "'%s': the output needs a name", text);
    return FP4_OK;
}

static int is_part_of(const char *name, const char *layer) {
    if (strncmp(name, layer, strlen(layer)) != 0)
        return 0;
    const char *suffix = name + strlen(layer);
    int found = !*suffix;
    for (int i = 0; i < FP4_CONVENTION_COUNT; i++) {
        const fp4_convention *convention = &fp4_conventions[i];
        found |= strcmp(suffix, convention->codes) == 0 ||
                 strcmp(suffix, convention->scales) == 0 ||
                 (convention->tensor_scale && strcmp(suffix, convention->tensor_scale) == 0);
    }
    return found;
}

static fp4_status read_existing(fp4_pool *pool, const char *path, fp4_catalog *old,
                                fp4_error *error) {
    fp4_mapping file = {0};
    *old = (fp4_catalog){0};
    if (fp4_is_file(path))
        FP4_TRY(fp4_pool_map(pool, path, &file, error));
    if (file.size == 0)
        return FP4_OK;
    return fp4_about(path, fp4_safetensors_parse(pool, file, old, error), error);
}

/* Writes the header and the tensors that stay. The values of `added` are to follow, in order.
 * `layer` is NULL, or the layer whose tensors they replace, so that no stale scale stays. */
static fp4_status begin_safetensors(fp4_pool *pool, fp4_outputs *outputs, const char *path,
                                    const char *layer, const fp4_entry *added, int count,
                                    FILE **stream, fp4_error *error) {
    fp4_catalog old;
    FP4_TRY(read_existing(pool, path, &old, error));
    fp4_catalog all = {.metadata = old.metadata};
    all.entries = fp4_pool_alloc(pool, old.count + count, sizeof(fp4_entry), error);
    if (!all.entries)
        return FP4_NO_MEMORY;
    int64_t kept = 0;
    for (const fp4_entry *entry = old.entries; old.count > 0; entry++, old.count--)
        if (layer ? !is_part_of(entry->name, layer) : strcmp(entry->name, added->name) != 0)
            all.entries[kept++] = *entry;
    memcpy(all.entries + kept, added, (size_t)count * sizeof *added);
    all.count = kept + count;
    FP4_TRY(fp4_outputs_open(outputs, path, stream, error));
    FP4_TRY(fp4_about(path, fp4_safetensors_write_header(*stream, &all, error), error));
    for (int64_t i = 0; i < kept; i++)
        (void)fwrite(all.entries[i].array.values, 1, (size_t)all.entries[i].bytes, *stream);
    return FP4_OK;
}

static fp4_entry entry_for(const char *name, const fp4_array *array) {
    static const char *const type_names[] = {
        [FP4_ELEMENT_BF16] = "BF16", [FP4_ELEMENT_F16] = "F16",     [FP4_ELEMENT_F32] = "F32",
        [FP4_ELEMENT_F64] = "F64",   [FP4_ELEMENT_BITS16] = "U16",  [FP4_ELEMENT_U8] = "U8",
        [FP4_ELEMENT_V1] = "U8",     [FP4_ELEMENT_E4M3] = "F8_E4M3"};
    fp4_entry entry = {name, *array, fp4_array_bytes(array)};
    (void)snprintf(entry.array.type_name, sizeof array->type_name, "%s",
                   type_names[array->element]);
    return entry;
}

static fp4_status begin(fp4_pool *pool, fp4_outputs *outputs, const char *name,
                        const fp4_array *array, FILE **stream, fp4_error *error) {
    destination to;
    FP4_TRY(find_destination(pool, name, &to, error));
    if (to.name) {
        fp4_entry entry = entry_for(to.name, array);
        return begin_safetensors(pool, outputs, to.path, NULL, &entry, 1, stream, error);
    }
    FP4_TRY(fp4_outputs_open(outputs, to.path, stream, error));
    fp4_npy_write_header(*stream, array);
    return FP4_OK;
}

fp4_status fp4_save_begin(fp4_outputs *outputs, const char *name, const fp4_array *array,
                          FILE **stream, fp4_error *error) {
    fp4_pool pool = {0};
    fp4_status status = begin(&pool, outputs, name, array, stream, error);
    fp4_pool_free(&pool);
    return status;
}

fp4_status fp4_save_array(fp4_outputs *outputs, const char *name, const fp4_array *array,
                          fp4_error *error) {
    FILE *stream = NULL;
    FP4_TRY(fp4_save_begin(outputs, name, array, &stream, error));
    (void)fwrite(array->values, 1, (size_t)fp4_array_bytes(array), stream);
    return FP4_OK;
}

fp4_status fp4_save_dequantized(fp4_outputs *outputs, const char *name, const fp4_tensor *tensor,
                                fp4_dtype type, fp4_error *error) {
    enum { PIECE = 1 << 21 };
    fp4_array array = tensor->stored;
    array.element = (fp4_element)type;
    FILE *stream = NULL;
    FP4_TRY(fp4_save_begin(outputs, name, &array, &stream, error));
    fp4_pool pool = {0};
    int64_t total = fp4_array_count(&array);
    void *piece = fp4_pool_alloc(&pool, fp4_min(PIECE, total), fp4_dtype_size(type), error);
    fp4_status status = piece ? FP4_OK : FP4_NO_MEMORY;
    for (int64_t first = 0; first < total && status == FP4_OK && !ferror(stream); first += PIECE) {
        int64_t count = fp4_min(PIECE, total - first);
        status = fp4_tensor_dequantize(tensor, first, count, type, piece, 0, error);
        (void)fwrite(piece, (size_t)fp4_dtype_size(type), (size_t)count, stream);
    }
    fp4_pool_free(&pool);
    return status;
}

/* The arrays of a Q, widest type first, so that they stay aligned in a file of their own. */
enum { TENSOR_SCALE, SCALES, CODES, PARTS };

static fp4_status save_prefix(fp4_pool *pool, fp4_outputs *outputs, const char *prefix,
                              const fp4_array *parts, fp4_scaling scaling, fp4_error *error) {
    const struct {
        const char *suffix;
        const fp4_array *array;
    } files[] = {{FP4_DATA_SUFFIX, &parts[CODES]},
                 {FP4_SCALES_SUFFIX, &parts[SCALES]},
                 {FP4_GLOBAL_SUFFIX, scaling == FP4_MULTIPLIES ? &parts[TENSOR_SCALE] : NULL},
                 {FP4_DIVISOR_SUFFIX, scaling == FP4_DIVIDES ? &parts[TENSOR_SCALE] : NULL}};
    for (int i = 0; i < FP4_COUNT(files); i++) {
        const char *path = fp4_pool_format(pool, error, "%s%s", prefix, files[i].suffix);
        if (!path)
            return FP4_NO_MEMORY;
        FP4_TRY(files[i].array ? fp4_npy_write(outputs, path, files[i].array, error)
                               : fp4_outputs_remove(outputs, path, error));
    }
    return FP4_OK;
}

/* The convention is the one whose tensor scale has the right direction. Loaders of NVFP4 expect a
 * tensor scale, so a recipe without one gets 1. */
static fp4_status save_layer(fp4_pool *pool, fp4_outputs *outputs, destination to, fp4_array *parts,
                             const fp4_matrix *matrix, fp4_error *error) {
    fp4_scaling scaling = matrix->tensor_scale.scaling;
    int nvfp4 = matrix->format == FP4_NVFP4;
    int modelopt = nvfp4 && scaling != FP4_DIVIDES;
    if (!nvfp4 && scaling != FP4_UNSCALED)
        return fp4_fail(error, FP4_UNSUPPORTED, "%s: no convention has MXFP4 with a tensor scale",
                        to.path);
    const fp4_convention *convention =
        &fp4_conventions[modelopt ? FP4_MODELOPT : FP4_COMPRESSED_TENSORS];
    const char *suffixes[PARTS] = {convention->tensor_scale, convention->scales, convention->codes};
    const char *layer = fp4_layer_name(pool, to.name, error);
    parts[TENSOR_SCALE].rank = !modelopt;
    fp4_entry entries[PARTS];
    for (int i = 0; i < PARTS; i++) {
        const char *name = layer ? fp4_pool_format(pool, error, "%s%s", layer, suffixes[i]) : NULL;
        if (!name)
            return FP4_NO_MEMORY;
        entries[i] = entry_for(name, &parts[i]);
    }
    FILE *stream = NULL;
    int first = nvfp4 ? TENSOR_SCALE : SCALES;
    FP4_TRY(begin_safetensors(pool, outputs, to.path, layer, entries + first, PARTS - first,
                              &stream, error));
    for (int i = first; i < PARTS; i++)
        (void)fwrite(parts[i].values, 1, (size_t)entries[i].bytes, stream);
    return FP4_OK;
}

fp4_status fp4_save_quantized(fp4_outputs *outputs, const char *name, const fp4_matrix *matrix,
                              fp4_error *error) {
    fp4_scaling scaling = matrix->tensor_scale.scaling;
    float tensor_scale = scaling == FP4_UNSCALED ? 1 : matrix->tensor_scale.value;
    int64_t blocks = matrix->cols / fp4_block_size(matrix->format);
    fp4_element scale_type = matrix->format == FP4_NVFP4 ? FP4_ELEMENT_E4M3 : FP4_ELEMENT_U8;
    fp4_array parts[PARTS] = {
        [TENSOR_SCALE] = {FP4_ELEMENT_F32, 1, {1}, &tensor_scale, ""},
        [SCALES] = {scale_type, 2, {matrix->rows, blocks}, matrix->scales, ""},
        [CODES] = {FP4_ELEMENT_U8, 2, {matrix->rows, matrix->cols / 2}, matrix->data, ""}};
    fp4_pool pool = {0};
    destination to;
    fp4_status status = find_destination(&pool, name, &to, error);
    if (status == FP4_OK)
        status = to.name ? save_layer(&pool, outputs, to, parts, matrix, error)
                         : save_prefix(&pool, outputs, name, parts, scaling, error);
    fp4_pool_free(&pool);
    return status;
}
