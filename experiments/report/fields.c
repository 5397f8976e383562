#include "experiments/report/fields.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const struct {
    const char *name, *label;
    int time_power;
} described[] = {{"median_us", "time per call (µs)", 1},
                 {"tflops", "speed (TFLOP/s)", -1},
                 {"gbps", "operands read (GB/s)", -1},
                 {"floor_share", "floor ÷ time", -1},
                 {"floor_us", "floor (µs)", 0},
                 {"shape", "M×N×K", 0},
                 {"m", "M", 0},
                 {"n", "N", 0},
                 {"k", "K", 0},
                 {"l", "L", 0}};

static int find_described(const char *name) {
    int index = 0;
    while (index < FP4_COUNT(described) && strcasecmp(described[index].name, name) != 0)
        index++;
    return index;
}

const char *fp4_field_label(const char *name) {
    int index = find_described(name);
    return index < FP4_COUNT(described) ? described[index].label : name;
}

int fp4_field_time_power(const char *name) {
    int index = find_described(name);
    return index < FP4_COUNT(described) ? described[index].time_power : 0;
}

static int set_text(fp4_field *field, const char *text) {
    (void)snprintf(field->text, sizeof field->text, "%s", text);
    return 1;
}

static int set_rate(fp4_field *field, double amount, double microseconds) {
    if (amount > 0 && microseconds > 0) {
        field->number = amount / microseconds;
        (void)snprintf(field->text, sizeof field->text, "%.6g", field->number);
    }
    return 1;
}

static int read_number(fp4_field *field) {
    char *end = NULL;
    double number = strtod(field->text, &end);
    field->number = end != field->text && !*end && isfinite(number) ? number : NAN;
    return 1;
}

static int get_parameter(const char *config, const char *name, fp4_field *field) {
    size_t length = strlen(name);
    for (const char *at = config; *at; at += strspn(at, " ")) {
        size_t pair = strcspn(at, " ");
        if (pair > length && strncasecmp(at, name, length) == 0 && at[length] == '=') {
            (void)snprintf(field->text, sizeof field->text, "%.*s", (int)(pair - length - 1),
                           at + length + 1);
            return read_number(field);
        }
        at += pair;
    }
    return 0;
}

int fp4_field_get(const fp4_row *row, const char *name, fp4_field *field) {
    field->text[0] = '\0';
    field->number = NAN;
    const fp4_column *column = fp4_column_find(fp4_columns, name);
    if (column) {
        fp4_cell_format(column, row, field->text);
        return fp4_column_is_number(column) ? read_number(field) : 1;
    }
    if (strcasecmp(name, "shape") == 0)
        return set_text(field, fp4_shape_label(row->shape).text);
    if (strcasecmp(name, "target") == 0)
        return set_text(field, fp4_row_target(row).text);
    if (strcasecmp(name, "step") == 0)
        return set_text(field, fp4_row_step(row));
    if (strcasecmp(name, "tflops") == 0)
        return set_rate(field, (double)row->operations / 1e6, row->median_us);
    if (strcasecmp(name, "gbps") == 0)
        return set_rate(field, (double)row->bytes / 1e3, row->median_us);
    if (strcasecmp(name, "floor_share") == 0)
        return set_rate(field, row->floor_us, row->median_us);
    return get_parameter(row->config, name, field);
}
