/* Formatting one line of text into a value, so that there is no buffer to size or free. */
#ifndef FP4_SUPPORT_LINE_H
#define FP4_SUPPORT_LINE_H

#include "support/status.h"

FP4_BEGIN_C

/* An error's message is such a line, so either can be assigned to the other. */
typedef fp4_error fp4_line;

/* As printf, cut to fit, and with a space for each control character. To append:
 *
 *     line = fp4_linef("%s, %d", line.text, next);
 */
fp4_line fp4_linef(const char *format, ...) __attribute__((format(printf, 1, 2)));

FP4_END_C
#endif
