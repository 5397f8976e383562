#include "experiments/tensors/gguf.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "experiments/tensors/names.h"

enum { MAX_TENSORS = 1 << 20, MAX_NAME = 4096, MAX_NESTING = 8, DEFAULT_ALIGNMENT = 32 };
enum { VALUE_U32 = 4, VALUE_STRING = 8 };

typedef struct tensor_type {
    const char *name;
    int elements, bytes; /* of a block */
    fp4_element element;
} tensor_type;

#define OTHER FP4_ELEMENT_OTHER
static const tensor_type types[] = {
    [0] = {"F32", 1, 4, FP4_ELEMENT_F32},
    [1] = {"F16", 1, 2, FP4_ELEMENT_F16},
    [2] = {"Q4_0", 32, 18, OTHER},
    [3] = {"Q4_1", 32, 20, OTHER},
    [6] = {"Q5_0", 32, 22, OTHER},
    [7] = {"Q5_1", 32, 24, OTHER},
    [8] = {"Q8_0", 32, 34, OTHER},
    [10] = {"Q2_K", 256, 84, OTHER},
    [11] = {"Q3_K", 256, 110, OTHER},
    [12] = {"Q4_K", 256, 144, OTHER},
    [13] = {"Q5_K", 256, 176, OTHER},
    [14] = {"Q6_K", 256, 210, OTHER},
    [15] = {"Q8_K", 256, 292, OTHER},
    [16] = {"IQ2_XXS", 256, 66, OTHER},
    [17] = {"IQ2_XS", 256, 74, OTHER},
    [18] = {"IQ3_XXS", 256, 98, OTHER},
    [19] = {"IQ1_S", 256, 50, OTHER},
    [20] = {"IQ4_NL", 32, 18, OTHER},
    [21] = {"IQ3_S", 256, 110, OTHER},
    [22] = {"IQ2_S", 256, 82, OTHER},
    [23] = {"IQ4_XS", 256, 136, OTHER},
    [24] = {"I8", 1, 1, OTHER},
    [25] = {"I16", 1, 2, OTHER},
    [26] = {"I32", 1, 4, OTHER},
    [27] = {"I64", 1, 8, OTHER},
    [28] = {"F64", 1, 8, FP4_ELEMENT_F64},
    [29] = {"IQ1_M", 256, 56, OTHER},
    [30] = {"BF16", 1, 2, FP4_ELEMENT_BF16},
    [34] = {"TQ1_0", 256, 54, OTHER},
    [35] = {"TQ2_0", 256, 66, OTHER},
    [39] = {"MXFP4", 32, 17, FP4_ELEMENT_GGUF_MXFP4},
    [40] = {"NVFP4", 64, 36, FP4_ELEMENT_GGUF_NVFP4},
    [41] = {"Q1_0", 128, 18, OTHER},
};

/* Once a read has passed the end, all later ones give zeros, so a parser can check once a step. */
typedef struct reader {
    fp4_mapping file;
    int64_t at;
    int overrun;
} reader;

static const uint8_t *take(reader *in, uint64_t count, int size) {
    in->overrun |= count > (uint64_t)((in->file.size - in->at) / size);
    if (in->overrun)
        return NULL;
    const uint8_t *bytes = in->file.bytes + in->at;
    in->at += (int64_t)count * size;
    return bytes;
}

static uint64_t take_number(reader *in, int size) {
    uint64_t number = 0;
    const uint8_t *bytes = take(in, 1, size);
    if (bytes)
        memcpy(&number, bytes, (size_t)size);
    return number;
}

static fp4_mapping take_string(reader *in) {
    uint64_t length = take_number(in, 8);
    const uint8_t *bytes = take(in, length, 1);
    return bytes ? (fp4_mapping){bytes, (int64_t)length} : (fp4_mapping){in->file.bytes, 0};
}

static fp4_status check_overrun(const reader *in, fp4_error *error) {
    return in->overrun ? fp4_fail(error, FP4_INVALID, "it is truncated inside its header") : FP4_OK;
}

static fp4_status skip_value(reader *in, uint64_t value_type, fp4_error *error) {
    static const int sizes[] = {1, 1, 2, 2, 4, 4, 4, 1, 0, 0, 8, 8, 8};
    struct {
        uint64_t type, left;
    } open[MAX_NESTING + 1] = {{value_type, 1}};
    for (int depth = 0; depth >= 0 && !in->overrun;) {
        uint64_t type = open[depth].type;
        if (type >= FP4_COUNT(sizes))
            return fp4_fail(error, FP4_INVALID, "its metadata has the unknown type %" PRIu64, type);
        if (sizes[type])
            (void)take(in, open[depth].left, sizes[type]);
        if (sizes[type] || open[depth].left-- == 0) {
            depth--;
        } else if (type == VALUE_STRING) {
            (void)take_string(in);
        } else {
            if (++depth > MAX_NESTING)
                return fp4_fail(error, FP4_INVALID, "its metadata nests arrays over %d deep",
                                MAX_NESTING);
            open[depth].type = take_number(in, 4);
            open[depth].left = take_number(in, 8);
        }
    }
    return check_overrun(in, error);
}

static int is_key(fp4_mapping key, const char *name) {
    return (size_t)key.size == strlen(name) && fp4_has_magic(key, name);
}

static fp4_status read_metadata(reader *in, uint64_t count, int64_t *alignment, int *is_split,
                                fp4_error *error) {
    static const char alignment_key[] = "general.alignment";
    *alignment = DEFAULT_ALIGNMENT;
    for (uint64_t i = 0; i < count; i++) {
        fp4_mapping key = take_string(in);
        uint64_t type = take_number(in, 4);
        reader ahead = *in;
        *is_split |= is_key(key, "split.count") && take_number(&ahead, 2) > 1;
        if (!is_key(key, alignment_key)) {
            FP4_TRY(skip_value(in, type, error));
            continue;
        }
        *alignment = (int64_t)take_number(in, 4);
        FP4_TRY(check_overrun(in, error));
        if (type != VALUE_U32 || *alignment == 0 || (*alignment & (*alignment - 1)))
            return fp4_fail(error, FP4_INVALID, "%s is not a uint32 power of two", alignment_key);
    }
    return FP4_OK;
}

static fp4_status set_type(fp4_entry *entry, uint32_t number, fp4_error *error) {
    fp4_array *array = &entry->array;
    if (number >= FP4_COUNT(types) || !types[number].name) {
        array->element = FP4_ELEMENT_OTHER;
        (void)snprintf(array->type_name, sizeof array->type_name, "type %" PRIu32, number);
        return FP4_OK;
    }
    const tensor_type *type = &types[number];
    if (fp4_array_cols(array) % type->elements != 0)
        return fp4_fail(error, FP4_INVALID, "its rows of %" PRId64 " do not fit %s's block of %d",
                        fp4_array_cols(array), type->name, type->elements);
    array->element = type->element;
    (void)snprintf(array->type_name, sizeof array->type_name, "%s", type->name);
    entry->bytes = fp4_array_count(array) / type->elements * type->bytes;
    return FP4_OK;
}

static fp4_status read_entry(fp4_pool *pool, reader *in, fp4_entry *entry, uint64_t *offset,
                             fp4_error *error) {
    fp4_mapping name = take_string(in);
    uint64_t rank = take_number(in, 4);
    if (name.size > MAX_NAME || rank > FP4_MAX_RANK)
        return fp4_fail(error, FP4_INVALID,
                        "a tensor has over %d dimensions or a name over %d bytes", FP4_MAX_RANK,
                        MAX_NAME);
    entry->array.rank = (int)rank;
    for (int i = entry->array.rank - 1; i >= 0; i--)
        entry->array.shape[i] = (int64_t)take_number(in, 8);
    uint32_t type = (uint32_t)take_number(in, 4);
    *offset = take_number(in, 8);
    FP4_TRY(check_overrun(in, error));
    char *copy = fp4_pool_alloc(pool, name.size + 1, 1, error);
    if (!copy)
        return FP4_NO_MEMORY;
    entry->name = memcpy(copy, name.bytes, (size_t)name.size);
    FP4_TRY(fp4_about(entry->name, fp4_array_validate(&entry->array, error), error));
    return fp4_about(entry->name, set_type(entry, type, error), error);
}

static fp4_status read_entries(fp4_pool *pool, reader *in, int64_t alignment, fp4_catalog *catalog,
                               fp4_error *error) {
    catalog->entries = fp4_pool_alloc(pool, catalog->count, sizeof(fp4_entry), error);
    uint64_t *offsets = fp4_pool_alloc(pool, catalog->count, sizeof *offsets, error);
    if (!catalog->entries || !offsets)
        return FP4_NO_MEMORY;
    for (int64_t i = 0; i < catalog->count; i++)
        FP4_TRY(read_entry(pool, in, &catalog->entries[i], &offsets[i], error));
    int64_t start = (in->at + alignment - 1) / alignment * alignment;
    for (int64_t i = 0; i < catalog->count; i++) {
        fp4_entry *entry = &catalog->entries[i];
        int64_t room = in->file.size - start - entry->bytes;
        if (room < 0 || offsets[i] > (uint64_t)room)
            return fp4_fail(error, FP4_INVALID,
                            "it is truncated: '%s' ends past its %" PRId64 " bytes", entry->name,
                            in->file.size);
        if (offsets[i] % (uint64_t)alignment != 0)
            return fp4_fail(error, FP4_INVALID, "'%s' is not aligned to %" PRId64 " bytes",
                            entry->name, alignment);
        entry->array.values = in->file.bytes + start + offsets[i];
    }
    return fp4_catalog_sort(catalog, error);
}

fp4_status fp4_gguf_parse(fp4_pool *pool, fp4_mapping file, fp4_catalog *catalog,
                          fp4_error *error) {
    enum { SMALLEST_ENTRY = 24 };
    if (!fp4_has_magic(file, FP4_GGUF_MAGIC))
        return fp4_fail(error, FP4_INVALID, "it is not a GGUF file");
    reader in = {file, sizeof FP4_GGUF_MAGIC - 1, 0};
    uint64_t version = take_number(&in, 4);
    uint64_t tensors = take_number(&in, 8);
    uint64_t pairs = take_number(&in, 8);
    FP4_TRY(check_overrun(&in, error));
    if (version == UINT64_C(3) << 24)
        return fp4_fail(error, FP4_UNSUPPORTED,
                        "it is big-endian; gguf-convert-endian converts it");
    if (version != 2 && version != 3)
        return fp4_fail(error, FP4_UNSUPPORTED, "its GGUF version is %" PRIu64 ", not 2 or 3",
                        version);
    if (tensors > MAX_TENSORS)
        return fp4_fail(error, FP4_INVALID, "it claims %" PRIu64 " tensors; the limit is %d",
                        tensors, MAX_TENSORS);
    in.overrun = tensors > (uint64_t)file.size / SMALLEST_ENTRY;
    int64_t alignment = 0;
    *catalog = (fp4_catalog){.container = FP4_GGUF, .count = (int64_t)tensors};
    FP4_TRY(read_metadata(&in, pairs, &alignment, &catalog->partial, error));
    FP4_TRY(check_overrun(&in, error));
    return read_entries(pool, &in, alignment, catalog, error);
}

/* Byte j of a stored group holds elements j and j + `bytes`. */
static void pair_neighbours(const uint8_t *group, int bytes, uint8_t *data) {
    for (int j = 0; j < bytes; j += 2) {
        data[j / 2] = (uint8_t)((group[j] & 0x0F) | (group[j + 1] << 4));
        data[(bytes + j) / 2] = (uint8_t)((group[j] >> 4) | (group[j + 1] & 0xF0));
    }
}

void fp4_gguf_split(const fp4_array *blocks, uint8_t *data, uint8_t *scales) {
    int groups = blocks->element == FP4_ELEMENT_GGUF_MXFP4 ? 1 : 4;
    int group_bytes = blocks->element == FP4_ELEMENT_GGUF_MXFP4 ? 16 : 8;
    const uint8_t *at = blocks->values;
    const uint8_t *end = at + fp4_array_bytes(blocks);
    while (at < end) {
        for (int i = 0; i < groups; i++)
            *scales++ = *at++;
        for (int i = 0; i < groups; i++, at += group_bytes, data += group_bytes)
            pair_neighbours(at, group_bytes, data);
    }
}
