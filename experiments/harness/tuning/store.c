#include "experiments/harness/tuning/store.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "support/output.h"
#include "variants/tuning.h"

static int is_folder(const char *path) {
    struct stat about;
    return path[strlen(path) - 1] == '/' || (stat(path, &about) == 0 && S_ISDIR(about.st_mode));
}

/* As the device's results are named: its words in lower case, with dashes between. `to` has room
 * for `device`. */
static void name_file(const char *device, char *to) {
    const char *start = to;
    for (int parted = 0; *device; device++) {
        if (strncasecmp(device, "(r)", 3) == 0 || strncasecmp(device, "(tm)", 4) == 0) {
            device += strcspn(device, ")");
        } else if (!isalnum((unsigned char)*device)) {
            parted = to > start;
        } else {
            if (parted)
                *to++ = '-';
            *to++ = (char)tolower((unsigned char)*device);
            parted = 0;
        }
    }
    *to = '\0';
}

static fp4_status locate(const char *destination, const fp4_row *row, fp4_store_path *path,
                         fp4_error *error) {
    destination = destination ? destination : FP4_DEFAULT_TUNING;
    if (!is_folder(destination))
        return fp4_request_set(path->text, sizeof path->text, destination, error);
    char name[sizeof row->device];
    name_file(row->device, name);
    int length =
        snprintf(path->text, sizeof path->text, "%s%s%s.csv", destination,
                 destination[strlen(destination) - 1] == '/' ? "" : "/", *name ? name : "device");
    if (length >= (int)sizeof path->text)
        return fp4_fail(error, FP4_INVALID, "'%.40s...' is too long a path", destination);
    return fp4_make_directories(destination, error);
}

static fp4_status read_if_there(const char *path, fp4_tuning *table, fp4_error *error) {
    struct stat about;
    if (stat(path, &about) != 0 || !S_ISREG(about.st_mode))
        return FP4_OK;
    return fp4_tuning_read(path, table, error);
}

fp4_status fp4_store_probe(const char *destination, const char *const *inputs, fp4_error *error) {
    fp4_store_path path;
    fp4_tuning table = {0};
    FP4_TRY(locate(destination, &(fp4_row){0}, &path, error));
    FP4_TRY(fp4_output_check(path.text, inputs, error));
    fp4_status status = read_if_there(path.text, &table, error);
    fp4_tuning_free(&table);
    return status;
}

static fp4_status update(const char *path, const fp4_row *row, fp4_tuning *table,
                         fp4_outputs *outputs, fp4_error *error) {
    fp4_tuned entry = {.shape = row->shape};
    (void)snprintf(entry.device, sizeof entry.device, "%s", row->device);
    (void)snprintf(entry.variant, sizeof entry.variant, "%s", row->variant);
    (void)snprintf(entry.config, sizeof entry.config, "%s", row->config);
    (void)snprintf(entry.measured, sizeof entry.measured, "%.4g us by %s on %s data at %s",
                   row->median_us, row->protocol, row->data, row->commit);
    FILE *stream = NULL;
    fp4_instance instance;
    FP4_TRY(fp4_instance_named(row->problem, row->options, &instance, error));
    FP4_TRY(fp4_tuned_set_options(&entry, &instance, error));
    FP4_TRY(fp4_outputs_lock(outputs, path, error));
    FP4_TRY(read_if_there(path, table, error));
    FP4_TRY(fp4_tuning_set(table, &entry, error));
    FP4_TRY(fp4_outputs_open(outputs, path, &stream, error));
    fp4_tuning_write(table, stream);
    return FP4_OK;
}

fp4_status fp4_store_winner(const char *destination, const fp4_row *row, fp4_store_path *written,
                            fp4_error *error) {
    fp4_store_path path;
    fp4_tuning table = {0};
    fp4_outputs outputs = {0};
    FP4_TRY(locate(destination, row, &path, error));
    fp4_status status = update(path.text, row, &table, &outputs, error);
    fp4_tuning_free(&table);
    FP4_TRY(fp4_outputs_finish(&outputs, status, error));
    *written = path;
    return FP4_OK;
}
