#include "experiments/report/merge.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "kernels/descriptor.h"

fp4_label fp4_row_target(const fp4_row *row) {
    fp4_label target = {""};
    const char *first = strchr(row->variant, '/');
    const char *second = first ? strchr(first + 1, '/') : NULL;
    for (int i = 0; second && first + 1 + i < second; i++)
        target.text[i] = (char)tolower((unsigned char)first[1 + i]);
    return target;
}

const char *fp4_row_step(const fp4_row *row) {
    const char *first = strchr(row->variant, '/');
    const char *second = first ? strchr(first + 1, '/') : NULL;
    return second && second[1] ? second + 1 : row->variant;
}

fp4_role fp4_row_role(const fp4_row *row) {
    const char *step = fp4_row_step(row);
    if (strncasecmp(step, "peer_", 5) == 0)
        return FP4_ROLE_PEER;
    if (strcasecmp(step, "auto") == 0)
        return FP4_ROLE_AUTO;
    return isdigit((unsigned char)*step) ? FP4_ROLE_STEP : FP4_ROLE_GUEST;
}

void fp4_row_mark_local(fp4_row *row) {
    static const char mark[] = " (this machine)";
    size_t length = strnlen(row->device, sizeof row->device - sizeof mark);
    while (length > 0 && (row->device[length] & 0xC0) == 0x80) /* inside a character */
        length--;
    memcpy(row->device + length, mark, sizeof mark);
}

int fp4_row_is_timed(const fp4_row *row) {
    return row->verdict < FP4_FAIL && row->median_us > 0;
}

int fp4_row_is_rough(const fp4_row *row) {
    return row->verdict == FP4_FAIL && row->median_us > 0 && fp4_row_role(row) == FP4_ROLE_PEER &&
           !(row->error > FP4_ROUGH_ERROR);
}

int fp4_time_is_plausible(double microseconds) {
    return microseconds >= 1e-6 && microseconds <= 1e12;
}

int fp4_row_counts(const fp4_row *row) {
    return (fp4_row_is_timed(row) || fp4_row_is_rough(row)) &&
           fp4_time_is_plausible(row->median_us);
}

int fp4_shape_order(fp4_shape a, fp4_shape b) {
    const int64_t differences[] = {a.m - b.m, a.n - b.n, a.k - b.k, a.l - b.l};
    for (int i = 0; i < FP4_COUNT(differences); i++)
        if (differences[i])
            return differences[i] < 0 ? -1 : 1;
    return 0;
}

fp4_label fp4_shape_label(fp4_shape shape) {
    fp4_label label;
    int length = snprintf(label.text, sizeof label.text, "%" PRId64 "×%" PRId64 "×%" PRId64,
                          shape.m, shape.n, shape.k);
    if (shape.l != 1)
        (void)snprintf(label.text + length, sizeof label.text - (size_t)length, "×%" PRId64,
                       shape.l);
    return label;
}

fp4_label fp4_number_label(double value) {
    fp4_label label = {"–"};
    int decimals = 0;
    while (decimals < 9 && value != 0 && fabs(value) * pow(10, decimals) < 99.95)
        decimals++;
    if (isfinite(value))
        (void)snprintf(label.text, sizeof label.text, fabs(value) < 1e15 ? "%.*f" : "%.*e",
                       decimals, value);
    return label;
}

fp4_label fp4_ratio_label(double ratio) {
    fp4_label label = fp4_number_label(ratio);
    if (ratio >= 0.1 && ratio < 1)
        (void)snprintf(label.text, sizeof label.text, "%.2f×", ratio);
    else if (isfinite(ratio))
        (void)snprintf(label.text, sizeof label.text, "%.40s×", fp4_number_label(ratio).text);
    return label;
}

fp4_label fp4_percent_label(double share) {
    fp4_label label = {"–"};
    if (isfinite(share))
        (void)snprintf(label.text, sizeof label.text, "%.*f%%", share < 0.0995, 100 * share);
    return label;
}

void fp4_list_add(fp4_line *list, const char *separator, const char *item) {
    *list = fp4_linef("%s%s%s", list->text, *list->text ? separator : "", item);
}

int fp4_list_next(const char **list, fp4_label *item) {
    if (!**list)
        return 0;
    int length = (int)strcspn(*list, ",");
    (void)snprintf(item->text, sizeof item->text, "%.*s", length, *list);
    *list += length + ((*list)[length] == ',');
    return 1;
}

static int usual_place(const char *name) {
    static const char *const usual[] = {"contest", "outliers", "wide",   "special",
                                        "narrow",  "stream",   "single", "chained"};
    int place = 0;
    while (place < FP4_COUNT(usual) && strcasecmp(usual[place], name) != 0)
        place++;
    return place;
}

int fp4_usual_order(const char *a, const char *b) {
    int order = usual_place(a) - usual_place(b);
    return order ? order : strcasecmp(a, b);
}

static int is_csv(const struct dirent *entry) {
    const char *dot = strrchr(entry->d_name, '.');
    return entry->d_name[0] != '.' && dot && strcasecmp(dot, ".csv") == 0;
}

fp4_status fp4_merge_read(const char *path, fp4_rows *rows, fp4_error *error) {
    struct dirent **entries = NULL;
    int count = scandir(path, &entries, is_csv, alphasort);
    if (count < 0 && errno == ENOTDIR)
        return fp4_rows_read(path, rows, error);
    if (count < 0)
        return fp4_fail(error, FP4_IO_ERROR, "%s: %s", path, strerror(errno));
    fp4_status status = FP4_OK;
    for (int i = 0; i < count; i++) {
        char file[PATH_MAX + NAME_MAX + 2];
        (void)snprintf(file, sizeof file, "%s%s%s", path, path[strlen(path) - 1] == '/' ? "" : "/",
                       entries[i]->d_name);
        if (status == FP4_OK)
            status = fp4_rows_read(file, rows, error);
        free(entries[i]);
    }
    free(entries);
    return status;
}

/* Accelerators come first, since they are what a reader came for, and models of them last. */
static int device_rank(const fp4_row *row, const fp4_label *target) {
    return strstr(row->device, "-model") ? 2 : strcmp(target->text, "cpu") == 0;
}

static int section_order(const fp4_row *a, const fp4_row *b) {
    fp4_label target_a = fp4_row_target(a), target_b = fp4_row_target(b);
    int order = device_rank(a, &target_a) - device_rank(b, &target_b);
    order = order ? order : strcasecmp(a->device, b->device);
    order = order ? order : strcmp(target_a.text, target_b.text);
    return order ? order : strcmp(a->problem, b->problem);
}

static int variant_order(const fp4_row *a, const fp4_row *b) {
    if (!strcmp(a->variant, b->variant) && !strcmp(a->device, b->device) &&
        !strcmp(a->problem, b->problem))
        return 0; /* the common case, without taking the names apart */
    int order = section_order(a, b);
    order = order ? order : (int)fp4_row_role(a) - (int)fp4_row_role(b);
    return order ? order : strcasecmp(a->variant, b->variant);
}

int fp4_case_order(const fp4_row *a, const fp4_row *b) {
    int order = variant_order(a, b);
    order = order ? order : fp4_shape_order(a->shape, b->shape);
    order = order ? order : strcasecmp(a->data, b->data);
    order = order ? order : strcmp(a->protocol, b->protocol);
    order = order ? order : strverscmp(a->options, b->options);
    return order ? order : strcmp(a->out_type, b->out_type);
}

static int measurement_order(const fp4_row *a, const fp4_row *b) {
    int order = fp4_case_order(a, b);
    order = order ? order : strverscmp(a->asked, b->asked);
    order = order ? order : strverscmp(a->config, b->config);
    return order ? order : (a->seed > b->seed) - (a->seed < b->seed);
}

static int stable_order(const void *left, const void *right) {
    const fp4_row *a = *(const fp4_row *const *)left, *b = *(const fp4_row *const *)right;
    int order = measurement_order(a, b);
    return order ? order : (a > b) - (a < b);
}

/* Spells out the output type and the options that a row leaves to its problem. */
static void fill_defaults(fp4_row *row) {
    fp4_instance instance;
    if (fp4_instance_named(row->problem, row->options, &instance, NULL) != FP4_OK)
        return;
    fp4_instance_format(&instance, row->options, sizeof row->options);
    if (!*row->out_type)
        (void)snprintf(row->out_type, sizeof row->out_type, "%s",
                       fp4_dtype_name(instance.task.out_type));
}

fp4_status fp4_merge_finish(fp4_rows *rows, int64_t *replaced, fp4_error *error) {
    const fp4_row **order = calloc((size_t)rows->count + 1, sizeof(const fp4_row *));
    if (!order)
        return fp4_fail(error, FP4_NO_MEMORY, "out of memory for the rows");
    for (int64_t i = 0; i < rows->count; i++) {
        fill_defaults(&rows->items[i]);
        order[i] = &rows->items[i];
    }
    qsort(order, (size_t)rows->count, sizeof(const fp4_row *), stable_order);

    fp4_rows merged = {0};
    fp4_status status = FP4_OK;
    for (int64_t i = 0; i < rows->count && status == FP4_OK; i++)
        if (i + 1 == rows->count || measurement_order(order[i], order[i + 1]) != 0)
            status = fp4_rows_append(&merged, order[i], error);
    free(order);
    if (replaced)
        *replaced = rows->count - merged.count;
    fp4_rows_free(rows);
    *rows = merged;
    return status;
}

int fp4_drop_invariance(const char *problem, char *options) {
    fp4_instance usual;
    char *pair = strstr(options, " invariant=");
    if (!pair || fp4_instance_named(problem, "", &usual, NULL) != FP4_OK ||
        !fp4_instance_option(&usual, "invariant"))
        return 0;
    const char *rest = pair + 1 + strcspn(pair + 1, " ");
    int is_off = rest[-1] == '0';
    memmove(pair, rest, strlen(rest) + 1);
    return is_off;
}

void fp4_merge_invariance(fp4_rows *rows) {
    for (int64_t i = 0; i < rows->count; i++) {
        fp4_row *row = &rows->items[i];
        size_t used = strlen(row->config);
        if (fp4_drop_invariance(row->problem, row->options))
            (void)snprintf(row->config + used, sizeof row->config - used, "%sinvariant=0",
                           used ? " " : "");
    }
}
