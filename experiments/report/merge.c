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

int fp4_list_next(const char **list, fp4_label *item) {
    if (!**list)
        return 0;
    int length = (int)strcspn(*list, ",");
    (void)snprintf(item->text, sizeof item->text, "%.*s", length, *list);
    *list += length + ((*list)[length] == ',');
    return 1;
}

static int usual_place(const char *name) {
    static const char *const usual[] = {"contest", "outliers", "wide",  "special",
                                        "narrow",  "stream",   "single"};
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

/* Accelerators come first, since they are what a reader came for. */
static int section_order(const fp4_row *a, const fp4_row *b) {
    fp4_label target_a = fp4_row_target(a), target_b = fp4_row_target(b);
    int order = (strcmp(target_a.text, "cpu") == 0) - (strcmp(target_b.text, "cpu") == 0);
    order = order ? order : strcasecmp(a->device, b->device);
    order = order ? order : strcmp(target_a.text, target_b.text);
    return order ? order : strcmp(a->problem, b->problem);
}

int fp4_case_order(const fp4_row *a, const fp4_row *b) {
    int order = section_order(a, b);
    order = order ? order : (int)fp4_row_role(a) - (int)fp4_row_role(b);
    order = order ? order : strcasecmp(a->variant, b->variant);
    order = order ? order : fp4_shape_order(a->shape, b->shape);
    order = order ? order : strcasecmp(a->data, b->data);
    order = order ? order : strcmp(a->protocol, b->protocol);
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

static void fill_out_type(fp4_row *row) {
    fp4_problem problem = FP4_MXFP4_MM;
    if (!*row->out_type && fp4_problem_find(row->problem, &problem, NULL) == FP4_OK)
        (void)snprintf(row->out_type, sizeof row->out_type, "%s",
                       fp4_dtype_name(fp4_problem_describe(problem)->out_type));
}

fp4_status fp4_merge_finish(fp4_rows *rows, int64_t *replaced, fp4_error *error) {
    const fp4_row **order = calloc((size_t)rows->count + 1, sizeof(const fp4_row *));
    if (!order)
        return fp4_fail(error, FP4_NO_MEMORY, "out of memory for the rows");
    for (int64_t i = 0; i < rows->count; i++) {
        fill_out_type(&rows->items[i]);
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
