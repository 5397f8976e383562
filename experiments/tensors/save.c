#include "experiments/tensors/save.h"

#include <string.h>

#include "experiments/tensors/names.h"
#include "experiments/tensors/npy.h"
#include "experiments/tensors/safetensors.h"
#include "experiments/tensors/source.h"
#include "experiments/tensors/stored.h"
#include "support/protect.h"
#include "support/sizes.h"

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
    if (to->name ? fp4_shard_index(pool, to->path) != NULL : fp4_names_checkpoint(pool, text))
        return fp4_fail(
            error, FP4_UNSUPPORTED,
            "%s: a tensor cannot be written into a checkpoint's folder, index or shard; "
            "write FILE.safetensors:NAME, or quantize the whole folder",
            text);
    return FP4_OK;
}

/* Suffixes as common as ".scale" count only where the layer has that convention's codes. */
static int is_part_of(const fp4_catalog *catalog, const char *name, const char *layer) {
    if (strncmp(name, layer, strlen(layer)) != 0)
        return 0;
    const char *suffix = name + strlen(layer);
    int found = !*suffix || strcmp(suffix, FP4_COMFY_SUFFIX) == 0;
    for (const char *const *other = fp4_value_changing_suffixes; *other; other++)
        found |= strcmp(suffix, *other) == 0;
    for (const fp4_convention *convention = fp4_conventions; convention->name; convention++) {
        const fp4_layer_names *names = convention->names;
        int has_scales = names->tensor_scale ||
                         fp4_holds_codes(names, fp4_catalog_find(catalog, layer, names->codes));
        found |= strcmp(suffix, names->codes) == 0 ||
                 (has_scales && strcmp(suffix, names->scales) == 0) ||
                 (names->tensor_scale && strcmp(suffix, names->tensor_scale) == 0);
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
    FP4_TRY(fp4_outputs_lock(outputs, path, error));
    FP4_TRY(read_existing(pool, path, &old, error));
    if (layer && old.marks)
        return fp4_fail(error, FP4_UNSUPPORTED,
                        "%s: its header says that its layers are ComfyUI's or ModelOpt's, so a new "
                        "one would be misread; write another file",
                        path);
    fp4_catalog all = {.metadata = old.metadata};
    all.entries = fp4_pool_alloc(pool, old.count + count, sizeof(fp4_entry), error);
    if (!all.entries)
        return FP4_NO_MEMORY;
    int64_t kept = 0;
    for (int64_t i = 0; i < old.count; i++) {
        const char *name = old.entries[i].name;
        if (layer ? !is_part_of(&old, name, layer) : strcmp(name, added->name) != 0)
            all.entries[kept++] = old.entries[i];
    }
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
    fp4_entry entry = {name, *array, .bytes = fp4_array_bytes(array)};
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

enum { TENSOR_SCALE, SCALES, CODES, PARTS = FP4_MOST_LAYER_ENTRIES };

static void describe_parts(const fp4_matrix *matrix, fp4_array parts[PARTS]) {
    static const float one = 1;
    const float *tensor_scale =
        matrix->tensor_scale.scaling == FP4_UNSCALED ? &one : &matrix->tensor_scale.value;
    int64_t blocks = matrix->cols / fp4_block_size(matrix->format);
    fp4_element scale_type = matrix->format == FP4_NVFP4 ? FP4_ELEMENT_E4M3 : FP4_ELEMENT_U8;
    parts[TENSOR_SCALE] = (fp4_array){FP4_ELEMENT_F32, 1, {1}, tensor_scale, ""};
    parts[SCALES] = (fp4_array){scale_type, 2, {matrix->rows, blocks}, matrix->scales, ""};
    parts[CODES] =
        (fp4_array){FP4_ELEMENT_U8, 2, {matrix->rows, matrix->cols / 2}, matrix->data, ""};
}

fp4_status fp4_layer_entries(fp4_pool *pool, const fp4_layer_names *names, const char *layer,
                             const fp4_matrix *matrix, fp4_entry *entries, int *count,
                             fp4_error *error) {
    const char *suffixes[PARTS] = {names->tensor_scale, names->scales, names->codes};
    fp4_array parts[PARTS];
    describe_parts(matrix, parts);
    parts[TENSOR_SCALE].rank = names != &fp4_modelopt_names;
    *count = 0;
    for (int i = matrix->format == FP4_NVFP4 ? TENSOR_SCALE : SCALES; i < PARTS; i++) {
        const char *name = fp4_pool_format(pool, error, "%s%s", layer, suffixes[i]);
        if (!name)
            return FP4_NO_MEMORY;
        entries[(*count)++] = entry_for(name, &parts[i]);
    }
    return FP4_OK;
}

static fp4_status save_prefix(fp4_pool *pool, fp4_outputs *outputs, const char *prefix,
                              const fp4_matrix *matrix, fp4_error *error) {
    fp4_scaling scaling = matrix->tensor_scale.scaling;
    fp4_array parts[PARTS];
    describe_parts(matrix, parts);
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
        FP4_TRY(fp4_protect_inputs(path, outputs->inputs, error));
        /* Under one lock, so that two commands do not leave the codes of one with the scales of the
         * other. */
        if (i == 0)
            FP4_TRY(fp4_outputs_lock(outputs, path, error));
        FP4_TRY(files[i].array ? fp4_npy_write(outputs, path, files[i].array, error)
                               : fp4_outputs_remove(outputs, path, error));
    }
    return FP4_OK;
}

/* The convention is the one whose tensor scale has the right direction. */
static fp4_status save_layer(fp4_pool *pool, fp4_outputs *outputs, destination to,
                             const fp4_matrix *matrix, fp4_error *error) {
    fp4_scaling scaling = matrix->tensor_scale.scaling;
    int nvfp4 = matrix->format == FP4_NVFP4;
    int modelopt = nvfp4 && scaling != FP4_DIVIDES;
    if (!nvfp4 && scaling != FP4_UNSCALED)
        return fp4_fail(error, FP4_UNSUPPORTED, "%s: no convention has MXFP4 with a tensor scale",
                        to.path);
    const fp4_layer_names *names = modelopt ? &fp4_modelopt_names : &fp4_compressed_tensors_names;
    const char *layer = fp4_layer_name(pool, to.name, error);
    if (!layer)
        return FP4_NO_MEMORY;
    fp4_entry entries[PARTS];
    int count = 0;
    FILE *stream = NULL;
    FP4_TRY(fp4_layer_entries(pool, names, layer, matrix, entries, &count, error));
    FP4_TRY(begin_safetensors(pool, outputs, to.path, layer, entries, count, &stream, error));
    for (int i = 0; i < count; i++)
        (void)fwrite(entries[i].array.values, 1, (size_t)entries[i].bytes, stream);
    return FP4_OK;
}

fp4_status fp4_save_quantized(fp4_outputs *outputs, const char *name, const fp4_matrix *matrix,
                              fp4_error *error) {
    fp4_pool pool = {0};
    destination to;
    fp4_status status = find_destination(&pool, name, &to, error);
    if (status == FP4_OK)
        status = to.name ? save_layer(&pool, outputs, to, matrix, error)
                         : save_prefix(&pool, outputs, name, matrix, error);
    fp4_pool_free(&pool);
    return status;
}
