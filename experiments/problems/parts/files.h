/* From a user's files to the inputs of a call. */
#ifndef FP4_EXPERIMENTS_PROBLEMS_PARTS_FILES_H
#define FP4_EXPERIMENTS_PROBLEMS_PARTS_FILES_H

#include "experiments/problems/parts/product.h"

/* Notes in `warning` how many of the block scales lie outside the range that every kernel takes. */
void fp4_warn_of_scales(const char *name, const fp4_matrix *matrix, fp4_line *warning);

/* Both rotate the rows: by so many, or by the draw's number. An odd draw negates the activations.
 */
void fp4_copy_weights(const fp4_matrix *from, fp4_drawn_operand to, int64_t by);
void fp4_copy_activations(uint16_t *to, const fp4_floats *from, fp4_draw draw);

/* A testbench's `load` for an fp4_product. `own->operands` is then an fp4_loaded_product. */
fp4_status fp4_product_files_load(fp4_own_data *own, const fp4_own_files *files, fp4_error *error);

/* Copies the codes and scales, or draws A if there is none. Gives A's tensor scale. */
fp4_status fp4_product_files_fill(fp4_inputs *inputs, const fp4_own_data *own, fp4_draw draw,
                                  fp4_tensor_scale *a_scale, fp4_error *error);

#endif
