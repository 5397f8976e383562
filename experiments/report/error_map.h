/* A picture of where a product, or a quantized tensor, is wrong, and by how much. */
#ifndef FP4_EXPERIMENTS_REPORT_ERROR_MAP_H
#define FP4_EXPERIMENTS_REPORT_ERROR_MAP_H

#include "reference/diagnose.h"
#include "support/output.h"
#include "support/pool.h"

typedef struct fp4_error_map fp4_error_map; /* it lasts as long as its pool */

/* `got` has the product's out_type. */
fp4_status fp4_map_product(fp4_pool *pool, fp4_dense product, const void *got, fp4_error_map **map,
                           fp4_error *error);

/* Of the dequantized values. Both have one size. */
fp4_status fp4_map_tensor(fp4_pool *pool, const fp4_matrix *expected, const fp4_matrix *got,
                          fp4_error_map **map, fp4_error *error);

/* Adds `file`, which ends in .pdf, .svg or .png, to `outputs`. */
fp4_status fp4_error_map_draw(const fp4_error_map *map, const fp4_diagnosis *diagnosis,
                              const char *file, fp4_outputs *outputs, fp4_error *error);

#endif
