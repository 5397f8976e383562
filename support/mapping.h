/* A whole file as read-only memory. Only the pages that are touched are read. */
#ifndef FP4_SUPPORT_MAPPING_H
#define FP4_SUPPORT_MAPPING_H

#include <stdint.h>

#include "support/status.h"

/* No NUL follows the bytes. */
typedef struct fp4_mapping {
    const uint8_t *bytes;
    int64_t size;
} fp4_mapping;

/* Takes regular files only, empty ones too. Messages name the file. */
fp4_status fp4_map(const char *path, fp4_mapping *mapping, fp4_error *error);
void fp4_unmap(fp4_mapping *mapping); /* accepts a zeroed mapping */

/* Puts "NAME: " before the message. A name that would push the cause out loses its start. */
void fp4_error_name(fp4_error *error, const char *name);

/* Returns `status`, and names `name` in the message if that is a failure. */
static inline fp4_status fp4_about(const char *name, fp4_status status, fp4_error *error) {
    if (status != FP4_OK && error)
        fp4_error_name(error, name);
    return status;
}

#endif
