#include "support/csv.h"

#include <stdlib.h>
#include <string.h>

#include "support/text.h"

/* Unquotes in place from the opening quote, and gives what follows the closing one, or NULL. */
static char *unquote(char *cell, int64_t *lines) {
    char *to = cell;
    for (char *at = cell + 1; *at; at++) {
        if (at[0] == '"' && at[1] != '"') {
            *to = '\0';
            return at + 1;
        }
        at += *at == '"';
        *lines += *at == '\n';
        *to++ = *at;
    }
    return NULL;
}

/* `*ending` is the character that ended the cell. */
static fp4_status read_cell(fp4_csv *csv, char **cell, char *ending, fp4_error *error) {
    const char stops[] = {csv->delimiter, '\n', '\0'};
    char *start = csv->next + strspn(csv->next, " ");
    start += start[0] == '=' && start[1] == '"'; /* ="text" is how some exports force text */
    char *end = start + strcspn(start, stops);
    if (*start == '"') {
        end = unquote(start, &csv->lines_read);
        if (!end)
            return fp4_fail(error, FP4_INVALID, "a quotation mark is never closed");
        end += strspn(end, csv->delimiter == '\t' ? " " : " \t");
        if (!strchr(stops, *end))
            return fp4_fail(error, FP4_INVALID, "text follows a closing quotation mark");
    }
    *ending = *end;
    csv->next = end + (*end != '\0');
    *end = '\0';
    *cell = fp4_text_trim(start);
    return FP4_OK;
}

fp4_status fp4_csv_read(fp4_csv *csv, fp4_csv_record *record, fp4_error *error) {
    record->count = record->filled = 0;
    record->line = ++csv->lines_read;
    char ending = csv->delimiter;
    while (ending == csv->delimiter) {
        char *cell = csv->next;
        FP4_TRY(read_cell(csv, &cell, &ending, error));
        if (record->count < FP4_CSV_MAX_COLUMNS)
            record->cells[record->count++] = cell;
        else if (*cell)
            return fp4_fail(error, FP4_INVALID, "more than %d columns", FP4_CSV_MAX_COLUMNS);
        if (*cell)
            record->filled = record->count;
    }
    record->ended = ending == '\n';
    return FP4_OK;
}

static int needs_apostrophe(const char *text) {
    char *end = NULL;
    (void)strtod(text, &end);
    return *text && (strchr("=+-@' \t\r\n", *text) || !*end);
}

void fp4_csv_write_text(FILE *to, const char *text) {
    int quoted = strpbrk(text, ",;\t\"\r\n") != NULL;
    (void)fputs(quoted ? "\"" : "", to);
    (void)fputs(needs_apostrophe(text) ? "'" : "", to);
    while (*text) {
        int length = fp4_utf8_length(text);
        if (*text == '"')
            (void)fputc('"', to);
        /* A field that was cut to size may end inside a character. */
        (void)fprintf(to, "%.*s", length ? length : 1, length ? text : "?");
        text += length ? length : 1;
    }
    (void)fputs(quoted ? "\"" : "", to);
}

const char *fp4_csv_text(const char *cell) {
    return cell + (*cell == '\'');
}
