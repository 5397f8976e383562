#include "tests/files/support.h"

#include <dirent.h>
#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

#include "experiments/tensors/safetensors.h"

fp4_pool files_pool;

void files_close(void) {
    fp4_pool_free(&files_pool);
    fixture_close();
}

const char *expand(const char *format, ...) {
    char text[4096];
    va_list arguments;
    va_start(arguments, format);
    cr_assert_lt(vsnprintf(text, sizeof text, format, arguments), (int)sizeof text);
    va_end(arguments);
    const char *result = "";
    char *rest = text;
    while (rest) {
        const char *part = strsep(&rest, "@");
        result =
            fp4_pool_format(&files_pool, NULL, "%s%s%s", result, part, rest ? shell_path("") : "");
    }
    return result;
}

/* From the repository's root, and with no globbing, since a name may end in [i]. */
static shell_result run_fp4lab(const char *arguments) {
    return shell_run("cd \"$OLDPWD\" && set -f && fp4lab %s", arguments);
}

const char *expect_exit(int status, const char *arguments) {
    shell_result result = run_fp4lab(arguments);
    cr_assert(result.status == status && !*result.err, "fp4lab %s\nexits %d:\n%s%s", arguments,
              result.status, result.out, result.err);
    return result.out;
}

void expect_refusal(const char *words, const char *arguments) {
    int before = count_files();
    shell_result result = run_fp4lab(arguments);
    const char *end = strchr(result.err, '\n');
    cr_expect(result.status == 2 && end && !end[1] && !*result.out && strstr(result.err, words),
              "fp4lab %s\nexits %d, and should say '%s':\n%s%s", arguments, result.status, words,
              result.out, result.err);
    cr_expect_eq(count_files(), before, "fp4lab %s\nleaves a file", arguments);
}

int count_files(void) {
    DIR *folder = opendir(shell_path(""));
    int count = 0;
    for (const struct dirent *entry = NULL; folder && (entry = readdir(folder));)
        count += strcmp(entry->d_name, ".out") != 0 && strcmp(entry->d_name, ".err") != 0;
    cr_assert(folder && closedir(folder) == 0);
    return count - 2;
}

fp4_mapping file_bytes(const char *path) {
    fp4_mapping file = {0};
    FP4_REQUIRE_OK(fp4_pool_map(&files_pool, expand("%s", path), &file, &error));
    return file;
}

int same_file(const char *left, const char *right) {
    fp4_mapping a = file_bytes(left);
    fp4_mapping b = file_bytes(right);
    return a.size == b.size && memcmp(a.bytes, b.bytes, (size_t)a.size) == 0;
}

static void write_padded(const char *path, const void *bytes, int64_t size, int64_t zeros) {
    fp4_outputs outputs = {0};
    FILE *stream = NULL;
    (void)unlink(expand("%s", path)); /* the old file may have another format */
    FP4_REQUIRE_OK(fp4_outputs_open(&outputs, expand("%s", path), &stream, &error));
    (void)fwrite(bytes, 1, (size_t)size, stream);
    FP4_REQUIRE_OK(fp4_outputs_finish(&outputs, FP4_OK, &error));
    cr_assert_eq(truncate(expand("%s", path), size + zeros), 0);
}

void write_bytes(const char *path, const void *bytes, int64_t size) {
    write_padded(path, bytes, size, 0);
}

void write_array(const char *name, fp4_array array) {
    fp4_outputs outputs = {0};
    FP4_REQUIRE_OK(fp4_save_array(&outputs, expand("%s", name), &array, &error));
    FP4_REQUIRE_OK(fp4_outputs_finish(&outputs, FP4_OK, &error));
}

void write_matrix(const char *name, const fp4_matrix *matrix) {
    fp4_outputs outputs = {0};
    FP4_REQUIRE_OK(fp4_save_quantized(&outputs, expand("%s", name), matrix, &error));
    FP4_REQUIRE_OK(fp4_outputs_finish(&outputs, FP4_OK, &error));
}

static fp4_entry make_entry(const stored_part *part) {
    fp4_entry entry = {.name = part->name, .array.values = part->values};
    fp4_array *array = &entry.array;
    SET_TEXT(array->type_name, part->type);
    for (; array->rank < FP4_COUNT(part->shape) && part->shape[array->rank]; array->rank++)
        array->shape[array->rank] = part->shape[array->rank];
    int64_t size = strtol(part->type + strcspn(part->type, "0123456789"), NULL, 10) / 8;
    entry.bytes = fp4_array_count(array) * size;
    if (part->values)
        return entry;
    fp4_random random = {1};
    for (const char *letter = part->name; *letter; letter++)
        random =
            (fp4_random){(uint64_t)fp4_random_below(&random, 1 << 30) * 256 + (uint8_t)*letter};
    uint8_t *bytes = scratch_memory(entry.bytes);
    int top = 0x3C + (int)fp4_random_below(&random, 3);
    for (int64_t i = 0; i < entry.bytes; i++)
        bytes[i] =
            (uint8_t)(size > 1 && i % size == size - 1 ? top : fp4_random_below(&random, 0x7F));
    array->values = bytes;
    return entry;
}

void write_parts(const char *path, const char *metadata, const stored_part *parts) {
    fp4_entry entries[32];
    fp4_catalog catalog = {.entries = entries, .metadata = metadata};
    for (; parts->name; parts++)
        entries[catalog.count++] = make_entry(parts);
    fp4_outputs outputs = {0};
    FILE *stream = NULL;
    FP4_REQUIRE_OK(fp4_outputs_open(&outputs, expand("%s", path), &stream, &error));
    FP4_REQUIRE_OK(fp4_safetensors_write_header(stream, &catalog, &error));
    for (int64_t i = 0; i < catalog.count; i++)
        (void)fwrite(entries[i].array.values, 1, (size_t)entries[i].bytes, stream);
    FP4_REQUIRE_OK(fp4_outputs_finish(&outputs, FP4_OK, &error));
}

fp4_tensor load_tensor(const char *name, const fp4_load_options *options) {
    fp4_tensor tensor = {0};
    FP4_REQUIRE_OK(fp4_tensor_load(&files_pool, expand("%s", name), options, &tensor, &error));
    return tensor;
}

/* `start` is the size of what precedes the text, and its length stands at `length_at`. */
static void write_header(const char *path, const char *magic, size_t length_at, size_t start,
                         const char *text, int64_t size) {
    uint64_t length = strlen(text);
    char *header = scratch_memory((int64_t)(start + length) + 1);
    memcpy(header, magic, length_at);
    memcpy(header + length_at, &length, start - length_at);
    memcpy(header + start, text, length + 1);
    write_padded(path, header, (int64_t)(start + length), size);
}

void write_npy_header(const char *path, const char *dict, int64_t size) {
    write_header(path, "\x93NUMPY\1", 8, 10, dict, size);
}

void write_safetensors_header(const char *path, const char *json, int64_t size) {
    write_header(path, "", 0, 8, json, size);
}

void expect_sample_floats(const fp4_tensor *tensor) {
    cr_assert(!tensor->quantized && tensor->floats.rows * tensor->floats.cols == 192);
    for (int i = 0; i < 192; i++)
        FP4_REQUIRE(fp4_load(tensor->floats.type, tensor->floats.values, i) == (float)(i - 90) / 4,
                    "%s: element %d", tensor->name, i);
}

void expect_sample_codes(const fp4_tensor *tensor, fp4_format format) {
    const fp4_matrix *matrix = &tensor->matrix;
    cr_assert(tensor->quantized && matrix->format == format, "%s", tensor->name);
    cr_assert(matrix->rows == 3 && matrix->cols == 64, "%s", tensor->name);
    for (int i = 0; i < 192; i++) {
        int block = i / fp4_block_size(format);
        FP4_REQUIRE((matrix->data[i / 2] >> i % 2 * 4 & 15) == (i * 7 + i / 16) % 16 &&
                        matrix->scales[block] == (format == FP4_MXFP4 ? 120 : 48) + block,
                    "%s: element %d", tensor->name, i);
    }
}
