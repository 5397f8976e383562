#include "support/column.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "support/line.h"
#include "support/number.h"

static int spells(const char *text, const char *name) {
    for (; *text && *name; text++, name++)
        if (tolower((unsigned char)*text) != *name && !(*name == '_' && strchr(" -", *text)))
            return 0;
    return !*text && !*name;
}

const fp4_column *fp4_column_find(const fp4_column *columns, const char *name) {
    int first = tolower((unsigned char)*name); /* every cell of a table is tried as a header's */
    for (const fp4_column *column = columns; column->name; column++)
        if (*column->name == first && spells(name, column->name))
            return column;
    return NULL;
}

void fp4_cell_format(const fp4_column *column, const void *row, char text[FP4_CELL_BYTES]) {
    const void *field = (const char *)row + column->offset;
    text[0] = '\0';
    switch (column->type) {
    case FP4_CELL_TEXT:
    case FP4_CELL_WORD:
        (void)snprintf(text, FP4_CELL_BYTES, "%.*s", (int)column->size - 1, (const char *)field);
        break;
    case FP4_CELL_CHOICE:
        (void)snprintf(text, FP4_CELL_BYTES, "%s", column->choice(*(const int *)field));
        break;
    case FP4_CELL_FORMAT:
        (void)snprintf(text, FP4_CELL_BYTES, "%" PRId64, column->most);
        break;
    case FP4_CELL_WHOLE:
        (void)snprintf(text, FP4_CELL_BYTES, "%" PRIu64, *(const uint64_t *)field);
        break;
    case FP4_CELL_SIZE:
    case FP4_CELL_COUNT:
        if (*(const int64_t *)field != 0)
            (void)snprintf(text, FP4_CELL_BYTES, "%" PRId64, *(const int64_t *)field);
        break;
    case FP4_CELL_REAL:
        if (isinf(*(const double *)field))
            (void)snprintf(text, FP4_CELL_BYTES, "1e+308");
        else if (!isnan(*(const double *)field))
            (void)snprintf(text, FP4_CELL_BYTES, column->decimals ? "%.*f" : "%.*g",
                           column->decimals ? column->decimals : 6, *(const double *)field);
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

static fp4_status parse_choice(const fp4_column *column, const char *cell, int *field,
                               fp4_error *error) {
    fp4_line names = {""};
    for (*field = 0; column->choice(*field); ++*field) {
        if (strcasecmp(cell, column->choice(*field)) == 0)
            return FP4_OK;
        names = fp4_linef("%s, %s", names.text, column->choice(*field));
    }
    return fp4_fail(error, FP4_INVALID, "'%.40s' is not one of%s", cell, names.text + 1);
}

static fp4_status parse_size(const fp4_column *column, const char *cell, char mark, int64_t *field,
                             fp4_error *error) {
    uint64_t size = 0;
    FP4_TRY(fp4_parse_whole(cell, mark, &size, error));
    if (size > (uint64_t)column->most && column->type == FP4_CELL_FORMAT)
        return fp4_fail(error, FP4_INVALID,
                        "%" PRIu64 " is from a later release; this one reads format %" PRId64, size,
                        column->most);
    if (size < 1 || size > (uint64_t)column->most)
        return fp4_fail(error, FP4_INVALID, "'%.40s' is not from 1 to %" PRId64, cell,
                        column->most);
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

fp4_status fp4_cell_parse(const fp4_column *column, const char *cell, char mark, void *row,
                          fp4_error *error) {
    int is_absent = fp4_column_is_number(column) ? fp4_number_is_absent(cell) : !*cell;
    if (is_absent && column->presence != FP4_COLUMN_FILLED)
        return FP4_OK;
    if (!*cell)
        return fp4_fail(error, FP4_INVALID, "is empty");
    void *field = (char *)row + column->offset;
    switch (column->type) {
    case FP4_CELL_CHOICE:
        return parse_choice(column, cell, field, error);
    case FP4_CELL_FORMAT:
        return parse_size(column, cell, mark, &(int64_t){0}, error);
    case FP4_CELL_SIZE:
        return parse_size(column, cell, mark, field, error);
    case FP4_CELL_WHOLE:
        return fp4_parse_whole(cell, mark, field, error);
    case FP4_CELL_COUNT:
        return parse_count(cell, mark, field, error);
    case FP4_CELL_REAL:
        return fp4_parse_real(cell, mark, field, error);
    default:
        return parse_text(column, cell, field, error);
    }
}
