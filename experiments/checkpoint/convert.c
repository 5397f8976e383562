#include "experiments/checkpoint/convert.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "experiments/checkpoint/folder.h"
#include "experiments/checkpoint/layer.h"
#include "experiments/tensors/safetensors.h"
#include "experiments/tensors/save.h"
#include "support/sizes.h"

typedef struct converter {
    fp4_pool *pool;
    const fp4_conversion *request;
    fp4_converted *result;
    fp4_new_folder folder;
    fp4_outputs outputs;
    fp4_entry *written; /* each with its shard's name, and its offset there */
    int64_t written_count;
    int64_t done; /* of the plan's tensors */
} converter;

/* A file of the new checkpoint. It takes the tensors of one file of the old. */
typedef struct shard {
    const fp4_planned *const *tensors;
    int64_t count;
    const char *name;
    FILE *stream;
    fp4_catalog catalog; /* a part of the converter's `written` */
} shard;

int fp4_is_model_folder(fp4_pool *pool, const char *path) {
    const char *config = fp4_pool_format(pool, NULL, "%s/" FP4_CONFIG_FILE, path);
    return config && fp4_is_file(config);
}

/* What a tensor becomes. Their values are `matrix`'s, which may have none yet. */
static fp4_status entries_of(fp4_pool *pool, const fp4_planned *tensor, const fp4_matrix *matrix,
                             fp4_entry *entries, int *count, fp4_error *error) {
    if (tensor->fate == FP4_QUANTIZED)
        return fp4_layer_entries(pool, &fp4_compressed_tensors_names, tensor->layer, matrix,
                                 entries, count, error);
    entries[0] = tensor->entry;
    *count = 1;
    return FP4_OK;
}

/* Loaders view a tensor in place, so it must start at a multiple of its element's size. */
static int widest_first(const void *left, const void *right) {
    const fp4_entry *a = left, *b = right;
    int64_t x = a->bytes / fp4_max(fp4_array_count(&a->array), 1);
    int64_t y = b->bytes / fp4_max(fp4_array_count(&b->array), 1);
    return x != y ? (x < y) - (x > y) : strcmp(a->name, b->name);
}

static fp4_status write_header(converter *work, shard *file, fp4_error *error) {
    fp4_catalog *catalog = &file->catalog;
    *catalog = (fp4_catalog){.entries = work->written + work->written_count,
                             .metadata = "{\"format\":\"pt\"}"};
    for (int64_t i = 0; i < file->count; i++) {
        const int64_t *shape = file->tensors[i]->entry.array.shape;
        fp4_matrix sized = {work->result->plan.scheme.format, .rows = shape[0], .cols = shape[1]};
        int count = 0;
        FP4_TRY(entries_of(work->pool, file->tensors[i], &sized, catalog->entries + catalog->count,
                           &count, error));
        catalog->count += count;
    }
    work->written_count += catalog->count;
    qsort(catalog->entries, (size_t)catalog->count, sizeof(fp4_entry), widest_first);
    FP4_TRY(fp4_safetensors_write_header(file->stream, catalog, error));
    int64_t offset = ftello(file->stream);
    for (fp4_entry *entry = catalog->entries; entry < catalog->entries + catalog->count; entry++) {
        entry->file = file->name;
        entry->offset = offset;
        offset += entry->bytes;
        work->result->bytes_after += entry->bytes;
    }
    return fp4_catalog_sort(catalog, error);
}

/* In pieces, so that a large embedding is never whole in memory. */
static void write_entry(const shard *file, const fp4_entry *entry) {
    enum { PIECE = 1 << 22 };
    /* It fails only where its flush does, which ferror records. */
    (void)fseeko(file->stream, fp4_catalog_find(&file->catalog, entry->name, "")->offset, SEEK_SET);
    fp4_entry piece = *entry;
    for (int64_t done = 0; done < entry->bytes && !ferror(file->stream); done += piece.bytes) {
        piece.array.values = (const uint8_t *)entry->array.values + done;
        piece.bytes = fp4_min(PIECE, entry->bytes - done);
        (void)fwrite(piece.array.values, 1, (size_t)piece.bytes, file->stream);
        fp4_entry_release(&piece);
    }
}

static fp4_status write_tensor(converter *work, fp4_pool *scratch, const shard *file,
                               const fp4_planned *planned, fp4_error *error) {
    fp4_tensor tensor = {0};
    if (planned->fate == FP4_QUANTIZED) {
        fp4_loss loss;
        FP4_TRY(fp4_planned_quantize(scratch, planned, work->request->recipe, &tensor, error));
        FP4_TRY(fp4_tensor_loss(&tensor, 0, &loss, error));
        fp4_losses_add(&work->result->losses, planned->layer, &loss);
        fp4_entry_release(&planned->entry);
    }
    fp4_entry entries[FP4_MOST_LAYER_ENTRIES];
    int count = 0;
    FP4_TRY(entries_of(scratch, planned, &tensor.matrix, entries, &count, error));
    for (int i = 0; i < count; i++)
        write_entry(file, &entries[i]);
    return FP4_OK;
}

static fp4_status write_shard(converter *work, shard *file, fp4_error *error) {
    FP4_TRY(fp4_new_folder_add(&work->folder, &work->outputs, file->name, &file->stream, error));
    fp4_status status = write_header(work, file, error);
    for (int64_t i = 0; i < file->count && status == FP4_OK && !ferror(file->stream); i++) {
        fp4_pool scratch = {0};
        status = write_tensor(work, &scratch, file, file->tensors[i], error);
        fp4_pool_free(&scratch);
        fp4_progress_show(work->request->progress, ++work->done, work->result->plan.count);
    }
    /* A failed write ends the run here, with its cause, and not after the last shard. */
    if (status == FP4_OK && (fflush(file->stream) != 0 || ferror(file->stream)))
        return fp4_outputs_finish(&work->outputs, FP4_OK, error);
    return status;
}

static int by_file(const void *left, const void *right) {
    const fp4_entry *a = &(*(const fp4_planned *const *)left)->entry;
    const fp4_entry *b = &(*(const fp4_planned *const *)right)->entry;
    int order = strcmp(a->file, b->file);
    return order ? order : strcmp(a->name, b->name);
}

static fp4_status divide(converter *work, shard **shards, fp4_error *error) {
    fp4_converted *result = work->result;
    int64_t count = result->plan.count;
    const fp4_planned **order = fp4_pool_alloc(work->pool, count, sizeof(fp4_planned *), error);
    *shards = fp4_pool_alloc(work->pool, count, sizeof **shards, error);
    if (!order || !*shards)
        return FP4_NO_MEMORY;
    for (int64_t i = 0; i < count; i++)
        order[i] = &result->plan.tensors[i];
    qsort(order, (size_t)count, sizeof(fp4_planned *), by_file);
    for (int64_t i = 0; i < count; i++) {
        if (i == 0 || strcmp(order[i - 1]->entry.file, order[i]->entry.file) != 0)
            (*shards)[result->shards++].tensors = &order[i];
        (*shards)[result->shards - 1].count++;
    }
    for (int64_t i = 0; i < result->shards; i++) {
        (*shards)[i].name = result->shards == 1 ? "model.safetensors"
                                                : fp4_pool_format(work->pool, error,
                                                                  "model-%05" PRId64
                                                                  "-of-%05" PRId64 ".safetensors",
                                                                  i + 1, result->shards);
        if (!(*shards)[i].name)
            return FP4_NO_MEMORY;
    }
    return FP4_OK;
}

/* config.json comes last, so that no loader takes the folder for a model before it is one. */
static fp4_status write_all(converter *work, const fp4_model_config *config, fp4_error *error) {
    fp4_converted *result = work->result;
    shard *shards = NULL;
    FILE *stream = NULL;
    FP4_TRY(divide(work, &shards, error));
    FP4_TRY(fp4_new_folder_copy(&work->folder, &work->outputs, work->request->from, error));
    for (int64_t i = 0; i < result->shards; i++)
        FP4_TRY(write_shard(work, &shards[i], error));
    fp4_catalog all = {.entries = work->written, .count = work->written_count};
    FP4_TRY(fp4_catalog_sort(&all, error));
    if (result->shards > 1) {
        FP4_TRY(fp4_new_folder_add(&work->folder, &work->outputs, "model.safetensors.index.json",
                                   &stream, error));
        FP4_TRY(fp4_shards_write_index(stream, all.entries, all.count, error));
    }
    FP4_TRY(fp4_new_folder_add(&work->folder, &work->outputs, FP4_CONFIG_FILE, &stream, error));
    return fp4_model_config_write(stream, config, &result->plan.scheme, error);
}

static fp4_status read_model(fp4_pool *pool, const fp4_conversion *request,
                             fp4_model_config *config, fp4_converted *result, fp4_error *error) {
    const char *config_path = fp4_pool_format(pool, error, "%s/" FP4_CONFIG_FILE, request->from);
    if (!config_path)
        return FP4_NO_MEMORY;
    fp4_catalog catalog;
    FP4_TRY(fp4_model_config_read(pool, config_path, config, error));
    FP4_TRY(fp4_catalog_read(pool, request->from, NULL, &catalog, error));
    if (catalog.partial || catalog.container == FP4_GGUF)
        return fp4_fail(error, FP4_INVALID, "%s: it holds only a shard, or no safetensors",
                        request->from);
    for (int64_t i = 0; i < catalog.count; i++)
        result->bytes_before += catalog.entries[i].bytes;
    fp4_layer_choice choice = {fp4_recipe_format(request->recipe), request->include,
                               request->exclude};
    return fp4_about(request->from,
                     fp4_model_plan_make(pool, &catalog, config, &choice, &result->plan, error),
                     error);
}

fp4_status fp4_model_quantize(fp4_pool *pool, const fp4_conversion *request, fp4_converted *result,
                              fp4_error *error) {
    fp4_model_config config;
    *result = (fp4_converted){0};
    FP4_TRY(read_model(pool, request, &config, result, error));
    int64_t count = result->plan.count;
    converter work = {
        pool, request, result,
        .written = fp4_pool_alloc(pool, count * FP4_MOST_LAYER_ENTRIES, sizeof(fp4_entry), error)};
    result->losses.layers = fp4_pool_alloc(pool, count, sizeof(fp4_layer_loss), error);
    if (!work.written || !result->losses.layers)
        return FP4_NO_MEMORY;
    FP4_TRY(fp4_new_folder_open(&work.folder, request->to, error));
    fp4_status status = write_all(&work, &config, error);
    status = fp4_outputs_finish(&work.outputs, status, error);
    fp4_new_folder_close(&work.folder);
    fp4_losses_rank(&result->losses);
    return status;
}
