#include "experiments/tensors/npy.h"

#include <inttypes.h>
#include <string.h>

#include "experiments/tensors/names.h"
#include "experiments/tensors/npy_header.h"

enum { MAGIC_BYTES = sizeof FP4_NPY_MAGIC - 1, VERSION_END = MAGIC_BYTES + 2, ALIGNMENT = 64 };

static const struct {
    const char *code;
    fp4_element element;
} types[] = {
    {"f2", FP4_ELEMENT_F16},    {"f4", FP4_ELEMENT_F32},    {"f8", FP4_ELEMENT_F64},
    {"u2", FP4_ELEMENT_BITS16}, {"i2", FP4_ELEMENT_BITS16}, {"V2", FP4_ELEMENT_BITS16},
    {"u1", FP4_ELEMENT_U8},     {"i1", FP4_ELEMENT_U8},     {"V1", FP4_ELEMENT_V1},
};

static fp4_status find_type(fp4_array *array, fp4_error *error) {
    const char *code = array->type_name;
    if (*code && strchr("<>|=", *code))
        code++;
    for (int i = 0; i < FP4_COUNT(types); i++) {
        if (strcmp(code, types[i].code) == 0) {
            array->element = types[i].element;
            return FP4_OK;
        }
    }
    if (*code == 'O')
        return fp4_fail(error, FP4_INVALID,
                        "it is an object array; save numbers: numpy.save(FILE, x.astype('f4'))");
    return fp4_fail(error, FP4_INVALID,
                    "its type is '%s'; save values as bf16, f16, f32 or f64, and codes and "
                    "scales as uint8",
                    array->type_name);
}

static fp4_status find_integer_type(fp4_array *array, fp4_error *error) {
    const char *code = array->type_name + strspn(array->type_name, "<>=");
    array->element = strcmp(code, "i4") == 0 ? FP4_ELEMENT_WORD : FP4_ELEMENT_I64;
    if (strcmp(code, "i4") != 0 && strcmp(code, "i8") != 0)
        return fp4_fail(error, FP4_INVALID, "its type is '%s', not int32 or int64",
                        array->type_name);
    return FP4_OK;
}

static fp4_status find_header(fp4_mapping file, int64_t *start, int64_t *end, fp4_error *error) {
    FP4_TRY(fp4_refuse_archive(file, error));
    if (!fp4_has_magic(file, FP4_NPY_MAGIC) || file.size < VERSION_END)
        return fp4_fail(error, FP4_INVALID, "it is not a .npy file");
    int version = file.bytes[MAGIC_BYTES];
    if (version < 1 || version > 3)
        return fp4_fail(error, FP4_INVALID, "its .npy version is %d, not 1 to 3", version);
    uint32_t length = 0;
    *start = VERSION_END + (version == 1 ? 2 : 4);
    if (*start <= file.size)
        memcpy(&length, file.bytes + VERSION_END, (size_t)(*start - VERSION_END));
    *end = *start + length;
    if (*end > file.size)
        return fp4_fail(error, FP4_INVALID, "it is truncated inside its header");
    return FP4_OK;
}

/* In Fortran order the first index is the fastest. Of one row, the start lies at the row's index
 * with its digits reversed, and the elements lie `rows` apart. */
static int64_t fortran_row_start(const fp4_array *array, int64_t row) {
    int64_t start = 0;
    for (int i = array->rank - 2; i >= 0; i--) {
        start = start * array->shape[i] + row % array->shape[i];
        row /= array->shape[i];
    }
    return start;
}

/* A strip of columns at a time, so that the lines read stay in the cache from row to row. */
static void copy_from_fortran(const fp4_array *array, int64_t size, uint8_t *copy) {
    enum { STRIP = 32 };
    const uint8_t *stored = array->values;
    int64_t rows = fp4_array_rows(array);
    int64_t cols = fp4_array_cols(array);
    for (int64_t first = 0; first < cols; first += STRIP) {
        for (int64_t row = 0; row < rows; row++) {
            int64_t start = fortran_row_start(array, row);
            for (int64_t col = first; col < first + STRIP && col < cols; col++)
                memcpy(copy + (row * cols + col) * size, stored + (start + col * rows) * size,
                       (size_t)size);
        }
    }
}

static void swap_bytes(uint8_t *values, int64_t count, int64_t size) {
    for (uint8_t *value = values; value < values + count * size; value += size) {
        for (int64_t i = 0; i < size / 2; i++) {
            uint8_t low = value[i];
            value[i] = value[size - 1 - i];
            value[size - 1 - i] = low;
        }
    }
}

static fp4_status normalise(fp4_pool *pool, fp4_array *array, int fortran_order, fp4_error *error) {
    int big_endian = array->type_name[0] == '>';
    int64_t count = fp4_array_count(array);
    if (count == 0 || !(fortran_order || big_endian))
        return FP4_OK;
    int64_t size = fp4_array_bytes(array) / count;
    uint8_t *copy = fp4_pool_alloc(pool, count, size, error);
    if (!copy)
        return FP4_NO_MEMORY;
    if (fortran_order)
        copy_from_fortran(array, size, copy);
    else
        memcpy(copy, array->values, (size_t)(count * size));
    if (big_endian)
        swap_bytes(copy, count, size);
    array->values = copy;
    return FP4_OK;
}

static fp4_status parse(fp4_pool *pool, fp4_mapping file,
                        fp4_status (*set_type)(fp4_array *, fp4_error *), fp4_array *array,
                        fp4_error *error) {
    int64_t start = 0;
    int64_t end = 0;
    int fortran_order = 0;
    *array = (fp4_array){0};
    FP4_TRY(find_header(file, &start, &end, error));
    FP4_TRY(fp4_npy_header_parse((const char *)file.bytes + start, end - start, array,
                                 &fortran_order, error));
    FP4_TRY(set_type(array, error));
    int64_t bytes = fp4_array_bytes(array);
    if (bytes != file.size - end)
        return fp4_fail(error, FP4_INVALID,
                        "it is %s: %s of %s takes %" PRId64 " bytes, but it holds %" PRId64,
                        bytes > file.size - end ? "truncated" : "too long",
                        fp4_array_shape_text(array).text, array->type_name, bytes, file.size - end);
    array->values = file.bytes + end;
    return normalise(pool, array, fortran_order, error);
}

fp4_status fp4_npy_parse(fp4_pool *pool, fp4_mapping file, fp4_array *array, fp4_error *error) {
    return parse(pool, file, find_type, array, error);
}

fp4_status fp4_npy_read_integers(fp4_pool *pool, const char *path, fp4_array *array,
                                 fp4_error *error) {
    fp4_mapping file;
    FP4_TRY(fp4_pool_map(pool, path, &file, error));
    return fp4_about(path, parse(pool, file, find_integer_type, array, error), error);
}

fp4_status fp4_npy_read(fp4_pool *pool, const char *path, fp4_array *array, fp4_error *error) {
    fp4_mapping file;
    FP4_TRY(fp4_pool_map(pool, path, &file, error));
    return fp4_about(path, fp4_npy_parse(pool, file, array, error), error);
}

fp4_status fp4_npy_read_bytes(fp4_pool *pool, const char *path, fp4_array *array,
                              fp4_error *error) {
    FP4_TRY(fp4_npy_read(pool, path, array, error));
    if (array->element != FP4_ELEMENT_U8 && array->element != FP4_ELEMENT_V1)
        return fp4_fail(error, FP4_INVALID,
                        "%s: its type is '%s', but codes and scales are bytes; save them as uint8",
                        path, array->type_name);
    return FP4_OK;
}

static const char *stored_type(fp4_element element) {
    static const char *const wide[] = {
        [FP4_ELEMENT_BF16] = "<u2", [FP4_ELEMENT_F16] = "<f2",    [FP4_ELEMENT_F32] = "<f4",
        [FP4_ELEMENT_F64] = "<f8",  [FP4_ELEMENT_BITS16] = "<u2", [FP4_ELEMENT_WORD] = "<i4"};
    return (int)element < FP4_COUNT(wide) && wide[element] ? wide[element] : "|u1";
}

void fp4_npy_write_header(FILE *stream, const fp4_array *array) {
    fp4_shape_text shape = fp4_array_shape_text(array);
    char dict[sizeof shape.text + 64];
    int used =
        snprintf(dict, sizeof dict, "{'descr': '%s', 'fortran_order': False, 'shape': (%.*s%s), }",
                 stored_type(array->element), (int)strlen(shape.text) - 2, shape.text + 1,
                 array->rank == 1 ? "," : "");
    int start = VERSION_END + 2;
    int length = (start + used + ALIGNMENT) / ALIGNMENT * ALIGNMENT - start;
    (void)fprintf(stream, "%s%c%c%c%c%-*s\n", FP4_NPY_MAGIC, 1, 0, length % 256, length / 256,
                  length - 1, dict);
}

fp4_status fp4_npy_write(fp4_outputs *outputs, const char *path, const fp4_array *array,
                         fp4_error *error) {
    FILE *stream = NULL;
    FP4_TRY(fp4_outputs_open(outputs, path, &stream, error));
    fp4_npy_write_header(stream, array);
    (void)fwrite(array->values, 1, (size_t)fp4_array_bytes(array), stream);
    return FP4_OK;
}
