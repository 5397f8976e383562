/* Telling what kind of file a name or a file's first bytes stand for. */
#ifndef FP4_EXPERIMENTS_TENSORS_NAMES_H
#define FP4_EXPERIMENTS_TENSORS_NAMES_H

#include "support/mapping.h"

int fp4_ends_with(const char *text, const char *suffix);
int fp4_is_file(const char *path); /* it exists, and is no directory */
int fp4_is_directory(const char *path);
int fp4_has_magic(fp4_mapping file, const char *magic);

/* Shell patterns for the names of tensors. */
typedef struct fp4_patterns {
    const char *items[64];
    int count;
} fp4_patterns;

/* Fails, saying what to do, for what users often pass in place of a tensor file: an empty file,
 * an .npz or .pt archive, a pickle, or the pointer that Git LFS leaves. */
fp4_status fp4_refuse_archive(fp4_mapping file, fp4_error *error);

#endif
