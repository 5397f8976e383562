/* Text files as editors, spreadsheets and Windows save them. */
#ifndef FP4_SUPPORT_TEXT_H
#define FP4_SUPPORT_TEXT_H

#include <stddef.h>
#include <stdint.h>

#include "support/status.h"

/* Reads UTF-8, UTF-16 or Windows-1252, from a file or a pipe, and gives UTF-8 with no byte order
 * mark, "\n" for each line end, and a space for a no-break space. The caller frees `*text`. */
fp4_status fp4_text_read(const char *path, int64_t max_bytes, char **text, fp4_error *error);

/* The bytes of the UTF-8 character at `text`, or 0 if there is no valid one. */
int fp4_utf8_length(const char *text);

/* Cuts spaces and tabs from both ends, in place. */
char *fp4_text_trim(char *text);

#endif
