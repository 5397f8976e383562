#include "support/text.h"

#include <errno.h>
#include <iconv.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/grow.h"

typedef struct raw_file {
    unsigned char *bytes; /* followed by a zero */
    int64_t count;
} raw_file;

static fp4_status read_stream(FILE *file, int64_t max_bytes, raw_file *raw, fp4_error *error) {
    int64_t capacity = 0;
    do {
        unsigned char *bytes = fp4_grow(raw->bytes, raw->count + 1, &capacity, 1);
        if (!bytes)
            return fp4_fail(error, FP4_NO_MEMORY, "out of memory");
        raw->bytes = bytes;
        int64_t room = capacity - 1 - raw->count;
        raw->count += (int64_t)fread(bytes + raw->count, 1, (size_t)room, file);
        bytes[raw->count] = 0;
        if (ferror(file))
            return fp4_fail(error, FP4_IO_ERROR, "%s", strerror(errno));
        if (raw->count > max_bytes)
            return fp4_fail(error, FP4_INVALID, "larger than the limit of %" PRId64 " bytes",
                            max_bytes);
    } while (!feof(file));
    return FP4_OK;
}

int fp4_utf8_length(const char *text) {
    const unsigned char *at = (const unsigned char *)text;
    if (at[0] < 0x80)
        return 1;
    if (at[0] < 0xC2 || at[0] > 0xF4)
        return 0;
    int length = 2 + (at[0] >= 0xE0) + (at[0] >= 0xF0);
    uint32_t point = at[0] & (0x7FU >> length);
    for (int i = 1; i < length; i++) {
        if ((at[i] & 0xC0) != 0x80)
            return 0;
        point = point << 6 | (at[i] & 0x3FU);
    }
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    int is_surrogate = point >= 0xD800 && point <= 0xDFFF;
    return point < least[length] || point > 0x10FFFF || is_surrogate ? 0 : length;
}

static const char *utf16_encoding(const raw_file *raw) {
    const unsigned char *at = raw->bytes;
    if (raw->count >= 2 && ((at[0] == 0xFF && at[1] == 0xFE) || (at[0] && !at[1])))
        return "UTF-16LE";
    if (raw->count >= 2 && ((at[0] == 0xFE && at[1] == 0xFF) || (!at[0] && at[1])))
        return "UTF-16BE";
    return NULL;
}

/* Outside UTF-16, a byte that is no part of a UTF-8 character is taken as Windows-1252, since files
 * get joined. `*to` has room for three bytes for each of the file's, and moves to the text's end.
 */
static fp4_status decode(const raw_file *raw, char **to, fp4_error *error) {
    const char *utf16 = utf16_encoding(raw), *encoding = utf16 ? utf16 : "WINDOWS-1252";
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1)
        return fp4_fail(error, FP4_UNSUPPORTED, "this system's iconv lacks %s", encoding);
    size_t unit = utf16 ? 2 : 1, room = 3 * (size_t)raw->count;
    char *from = (char *)raw->bytes, *end = from + (size_t)raw->count / unit * unit;
    while (from < end) {
        size_t valid = utf16 ? 0 : (size_t)fp4_utf8_length(from);
        size_t left = utf16 ? (size_t)(end - from) : 1;
        if (valid) {
            *to = (char *)memcpy(*to, from, valid) + valid;
            from += valid;
        } else if (iconv(converter, &from, &left, to, &room) == (size_t)-1) {
            *to = stpcpy(*to, "\xEF\xBF\xBD"); /* the replacement character */
            from += unit;
        }
    }
    (void)iconv_close(converter);
    return FP4_OK;
}

/* Marks can be anywhere, since files get joined. 0x1A is the end-of-file mark of DOS. */
static void normalise(char *text, const char *end) {
    char *to = text;
    for (const char *at = text; at < end && !(*at == 0x1A && at + 1 == end);) {
        if (strncmp(at, "\xEF\xBB\xBF", 3) == 0) {
            at += 3;
        } else if (strncmp(at, "\xC2\xA0", 2) == 0) {
            at += 2;
            *to++ = ' ';
        } else if (*at == '\r') {
            size_t returns = strspn(at, "\r");
            at += at[returns] == '\n' ? returns + 1 : 1;
            *to++ = '\n';
        } else {
            *to++ = *at++;
        }
    }
    *to = '\0';
}

static fp4_status convert(const raw_file *raw, char **text, fp4_error *error) {
    if (raw->count >= 4 &&
        (memcmp(raw->bytes, "PK\3\4", 4) == 0 || memcmp(raw->bytes, "\xD0\xCF\x11\xE0", 4) == 0))
        return fp4_fail(error, FP4_INVALID, "a workbook or an archive, not text: save it as CSV");
    char *decoded = calloc((size_t)raw->count + 1, 3);
    if (!decoded)
        return fp4_fail(error, FP4_NO_MEMORY, "out of memory");
    char *end = decoded;
    fp4_status status = decode(raw, &end, error);
    if (status == FP4_OK && decoded + strlen(decoded) != end)
        status = fp4_fail(error, FP4_INVALID, "not a text file: it holds a zero byte");
    if (status != FP4_OK) {
        free(decoded);
        return status;
    }
    normalise(decoded, end);
    *text = decoded;
    return FP4_OK;
}

fp4_status fp4_text_read(const char *path, int64_t max_bytes, char **text, fp4_error *error) {
    FILE *file = fopen(path, "rb");
    if (!file)
        return fp4_fail(error, FP4_IO_ERROR, "%s: %s", path, strerror(errno));
    raw_file raw = {0};
    fp4_error cause;
    fp4_status status = read_stream(file, max_bytes, &raw, &cause);
    (void)fclose(file);
    if (status == FP4_OK)
        status = convert(&raw, text, &cause);
    free(raw.bytes);
    return status == FP4_OK ? FP4_OK : fp4_fail(error, status, "%s: %s", path, cause.text);
}

char *fp4_text_trim(char *text) {
    text += strspn(text, " \t");
    size_t length = strlen(text);
    while (length > 0 && (text[length - 1] == ' ' || text[length - 1] == '\t'))
        length--;
    text[length] = '\0';
    return text;
}
