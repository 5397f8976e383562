/* Running the command, and making files, in the scratch folder of tests/support/shell.h. */
#ifndef FP4_TESTS_FILES_SUPPORT_H
#define FP4_TESTS_FILES_SUPPORT_H

#include "experiments/tensors/save.h"
#include "tests/reference/support.h"
#include "tests/report/fixture.h"

#define SAMPLES "tests/files/samples/"
#define GOLDEN "tests/golden/"

#ifdef FP4_HAVE_JANSSON
#define NEEDS_JANSSON 0
#else
#define NEEDS_JANSSON 1 /* as a test's .disabled */
#endif

extern fp4_pool files_pool;
void files_close(void); /* a suite's .fini, with shell_open as its .init */

/* Formats a text in which '@' stands for the scratch folder and a slash. */
const char *expand(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Each takes the arguments of `expand`. The first two give the standard output. */
#define SUCCEEDS(...) expect_exit(0, expand(__VA_ARGS__))
#define DIFFERS(...) expect_exit(1, expand(__VA_ARGS__))
const char *expect_exit(int status, const char *arguments);

/* Exit status 2, one line that holds `words`, and no new file. */
#define REFUSES(words, ...) expect_refusal(words, expand(__VA_ARGS__))
void expect_refusal(const char *words, const char *arguments);

int count_files(void); /* in the scratch folder, hidden ones too, but for the shell's own */

/* Paths go through `expand`. */
fp4_mapping file_bytes(const char *path);
int same_file(const char *left, const char *right);
void write_bytes(const char *path, const void *bytes, int64_t size);
void write_array(const char *name, fp4_array array);
void write_matrix(const char *name, const fp4_matrix *matrix);
fp4_tensor load_tensor(const char *name, const fp4_load_options *options);

/* A safetensors file of the parts up to one with no name. `metadata` is JSON, or NULL. */
typedef struct stored_part {
    const char *name, *type;
    int64_t shape[3];   /* as far as it is not 0 */
    const void *values; /* NULL for made-up ones, which as floats are finite and differ by name */
} stored_part;
#define WRITE_PARTS(path, metadata, ...)                                                           \
    write_parts(path, metadata, (stored_part[]){__VA_ARGS__, {0}})
void write_parts(const char *path, const char *metadata, const stored_part *parts);

/* A header as given, then `size` zero bytes that take no room on the disk. */
void write_npy_header(const char *path, const char *dict, int64_t size);
void write_safetensors_header(const char *path, const char *json, int64_t size);

/* What tests/crosscheck/samples.py stored: [3, 64] in either format. */
void expect_sample_floats(const fp4_tensor *tensor);
void expect_sample_codes(const fp4_tensor *tensor, fp4_format format);

#endif
