/* The folder that a new checkpoint goes into, and the files that travel with a model's weights. */
#ifndef FP4_EXPERIMENTS_CHECKPOINT_FOLDER_H
#define FP4_EXPERIMENTS_CHECKPOINT_FOLDER_H

#include "support/output.h"

typedef struct fp4_new_folder {
    const char *path;
    int descriptor; /* which holds a lock */
    int was_made;
} fp4_new_folder;

/* Makes the folder or takes an empty one, and keeps other runs out of it. */
fp4_status fp4_new_folder_open(fp4_new_folder *folder, const char *path, fp4_error *error);

/* Removes the folder again if it was made and has stayed empty. */
void fp4_new_folder_close(fp4_new_folder *folder);

fp4_status fp4_new_folder_add(const fp4_new_folder *folder, fp4_outputs *outputs, const char *name,
                              FILE **stream, fp4_error *error);

/* Copies the tokenizer, licence and so on: every file but weights, their indexes and config.json.
 */
fp4_status fp4_new_folder_copy(const fp4_new_folder *folder, fp4_outputs *outputs, const char *from,
                               fp4_error *error);

#endif
