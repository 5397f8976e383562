#include "experiments/results/columns.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "experiments/results/number.h"

#define FIELD(field) offsetof(fp4_row, field), sizeof(((fp4_row *)NULL)->field)

const fp4_column fp4_columns[] = {
    {"format", FP4_CELL_FORMAT, FP4_COLUMN_FILLED, 0, 0},
    {"problem", FP4_CELL_WORD, FP4_COLUMN_FILLED, FIELD(problem)},
    {"variant", FP4_CELL_TEXT, FP4_COLUMN_FILLED, FIELD(variant)},
    {"config", FP4_CELL_TEXT, FP4_COLUMN_NEEDED, FIELD(config)},
    {"asked", FP4_CELL_TEXT, FP4_COLUMN_OPTIONAL, FIELD(asked)},
    {"m", FP4_CELL_SIZE, FP4_COLUMN_FILLED, FIELD(shape.m)},
    {"n", FP4_CELL_SIZE, FP4_COLUMN_FILLED, FIELD(shape.n)},
    {"k", FP4_CELL_SIZE, FP4_COLUMN_FILLED, FIELD(shape.k)},
    {"l", FP4_CELL_SIZE, FP4_COLUMN_FILLED, FIELD(shape.l)},
    {"out_type", FP4_CELL_WORD, FP4_COLUMN_OPTIONAL, FIELD(out_type)},
    {"data", FP4_CELL_TEXT, FP4_COLUMN_NEEDED, FIELD(data)},
    {"seed", FP4_CELL_SEED, FP4_COLUMN_NEEDED, FIELD(seed)},
    {"device", FP4_CELL_TEXT, FP4_COLUMN_NEEDED, FIELD(device)},
    {"protocol", FP4_CELL_WORD, FP4_COLUMN_NEEDED, FIELD(protocol)},
    {"verdict", FP4_CELL_VERDICT, FP4_COLUMN_FILLED, FIELD(verdict)},
    {"inexact", FP4_CELL_COUNT, FP4_COLUMN_OPTIONAL, FIELD(inexact)},
    {"modelled", FP4_CELL_COUNT, FP4_COLUMN_OPTIONAL, FIELD(modelled)},
    {"past_contest", FP4_CELL_COUNT, FP4_COLUMN_OPTIONAL, FIELD(past_contest)},
    {"median_us", FP4_CELL_REAL, FP4_COLUMN_NEEDED, FIELD(median_us)},
    {"noise", FP4_CELL_REAL, FP4_COLUMN_NEEDED, FIELD(noise)},
    {"samples", FP4_CELL_COUNT, FP4_COLUMN_OPTIONAL, FIELD(samples)},
    {"floor_us", FP4_CELL_REAL, FP4_COLUMN_NEEDED, FIELD(floor_us)},
    {"read_floor_us", FP4_CELL_REAL, FP4_COLUMN_OPTIONAL, FIELD(read_floor_us)},
    {"math_floor_us", FP4_CELL_REAL, FP4_COLUMN_OPTIONAL, FIELD(math_floor_us)},
    {"bytes", FP4_CELL_COUNT, FP4_COLUMN_OPTIONAL, FIELD(bytes)},
    {"operations", FP4_CELL_COUNT, FP4_COLUMN_OPTIONAL, FIELD(operations)},
    {"commit", FP4_CELL_WORD, FP4_COLUMN_NEEDED, FIELD(commit)},
    {"driver", FP4_CELL_TEXT, FP4_COLUMN_OPTIONAL, FIELD(driver)},
    {"compiler", FP4_CELL_TEXT, FP4_COLUMN_OPTIONAL, FIELD(compiler)},
    {"clock_mhz", FP4_CELL_COUNT, FP4_COLUMN_OPTIONAL, FIELD(clock_mhz)},
    {"note", FP4_CELL_TEXT, FP4_COLUMN_OPTIONAL, FIELD(note)},
    {"idea", FP4_CELL_TEXT, FP4_COLUMN_OPTIONAL, FIELD(idea)},
    {0}};

static int spells(const char *text, const char *name) {
    for (; *text && *name; text++, name++)
        if (tolower((unsigned char)*text) != *name && !(*name == '_' && strchr(" -", *text)))
            return 0;
    return !*text && !*name;
}

const fp4_column *fp4_column_find(const char *name) {
    for (const fp4_column *column = fp4_columns; column->name; column++)
        if (spells(name, column->name))
            return column;
    return NULL;
}

void fp4_cell_format(const fp4_column *column, const fp4_row *row, char text[FP4_CELL_BYTES]) {
    const void *field = (const char *)row + column->offset;
    text[0] = '\0';
    switch (column->type) {
    case FP4_CELL_TEXT:
    case FP4_CELL_WORD:
        (void)snprintf(text, FP4_CELL_BYTES, "%.*s", (int)column->size - 1, (const char *)field);
        break;
    case FP4_CELL_VERDICT:
        (void)snprintf(text, FP4_CELL_BYTES, "%s", fp4_verdict_name(row->verdict));
        break;
    case FP4_CELL_FORMAT:
        (void)snprintf(text, FP4_CELL_BYTES, "%d", FP4_RESULTS_FORMAT);
        break;
    case FP4_CELL_SEED:
        (void)snprintf(text, FP4_CELL_BYTES, "%" PRIu64, row->seed);
        break;
    case FP4_CELL_SIZE:
    case FP4_CELL_COUNT:
        if (*(const int64_t *)field != 0)
            (void)snprintf(text, FP4_CELL_BYTES, "%" PRId64, *(const int64_t *)field);
        break;
    case FP4_CELL_REAL:
        if (isfinite(*(const double *)field))
            (void)snprintf(text, FP4_CELL_BYTES, "%.6g", *(const double *)field);
        break;
    }
}

static fp4_status parse_text(const fp4_column *column, const char *cell, char *field,
                             fp4_error *error) {
    size_t length = strlen(cell);
    if (length >= column->size)
        return fp4_fail(error, FP4_INVALID, "longer than the limit of %zu bytes", column->size - 1);
    memcpy(field, cell, length + 1);
    for (char *at = field; *at && column->type == FP4_CELL_WORD; at++)
        *at = (char)tolower((unsigned char)*at);
    return FP4_OK;
}

static fp4_status parse_verdict(const char *cell, fp4_verdict *verdict, fp4_error *error) {
    for (int i = FP4_EXACT; i <= FP4_SKIPPED; i++) {
        *verdict = (fp4_verdict)i;
        if (strcasecmp(cell, fp4_verdict_name(*verdict)) == 0)
            return FP4_OK;
    }
    return fp4_fail(error, FP4_INVALID, "'%.40s' is not exact, model, bounded, FAIL or skipped",
                    cell);
}

static fp4_status parse_format(const char *cell, char mark, fp4_error *error) {
    uint64_t format = 0;
    FP4_TRY(fp4_parse_whole(cell, mark, &format, error));
    if (format != FP4_RESULTS_FORMAT)
        return fp4_fail(error, FP4_INVALID, "is %" PRIu64 ", and this fp4lab reads format %d",
                        format, FP4_RESULTS_FORMAT);
    return FP4_OK;
}

static fp4_status parse_size(const char *cell, char mark, int64_t *field, fp4_error *error) {
    uint64_t size = 0;
    FP4_TRY(fp4_parse_whole(cell, mark, &size, error));
    if (size < 1 || size > FP4_MAX_DIMENSION)
        return fp4_fail(error, FP4_INVALID, "'%.40s' is not from 1 to %" PRId64, cell,
                        FP4_MAX_DIMENSION);
    *field = (int64_t)size;
    return FP4_OK;
}

static fp4_status parse_count(const char *cell, char mark, int64_t *field, fp4_error *error) {
    double count = 0;
    FP4_TRY(fp4_parse_real(cell, mark, &count, error));
    if (count != floor(count) || count >= 0x1p63)
        return fp4_fail(error, FP4_INVALID, "'%.40s' is not a whole number below 2^63", cell);
    *field = (int64_t)count;
    return FP4_OK;
}

fp4_status fp4_cell_parse(const fp4_column *column, const char *cell, char mark, fp4_row *row,
                          fp4_error *error) {
    if (fp4_column_is_number(column) ? fp4_number_is_absent(cell) : !*cell)
        return column->presence == FP4_COLUMN_FILLED ? fp4_fail(error, FP4_INVALID, "is empty")
                                                     : FP4_OK;
    void *field = (char *)row + column->offset;
    switch (column->type) {
    case FP4_CELL_VERDICT:
        return parse_verdict(cell, field, error);
    case FP4_CELL_FORMAT:
        return parse_format(cell, mark, error);
    case FP4_CELL_SIZE:
        return parse_size(cell, mark, field, error);
    case FP4_CELL_SEED:
        return fp4_parse_whole(cell, mark, field, error);
    case FP4_CELL_COUNT:
        return parse_count(cell, mark, field, error);
    case FP4_CELL_REAL:
        return fp4_parse_real(cell, mark, field, error);
    default:
        return parse_text(column, cell, field, error);
    }
}
