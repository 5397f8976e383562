/* How one row of an operand is drawn, for each kind of data. */
#ifndef FP4_EXPERIMENTS_PROBLEMS_PARTS_ROWS_H
#define FP4_EXPERIMENTS_PROBLEMS_PARTS_ROWS_H

#include "experiments/harness/data/random.h"
#include "reference/formats.h"

typedef struct fp4_drawn_row {
    fp4_format format;
    int64_t index, rows, cols;
    fp4_random random; /* this row's own */
    fp4_random shared; /* the same for every row of the operand */
    const fp4_bell *bell;
    uint16_t *values;       /* bf16, for a row that is quantized afterwards */
    uint8_t *data, *scales; /* for one that is drawn as codes */
} fp4_drawn_row;

typedef void (*fp4_row_drawer)(fp4_drawn_row *row);

int64_t fp4_row_block_count(const fp4_drawn_row *row);
uint8_t fp4_draw_between(fp4_drawn_row *row, int least, int most);
void fp4_draw_codes(fp4_drawn_row *row, uint8_t mask); /* the bits of each code that may be set */

/* These write `values`. */
void fp4_draw_bell(fp4_drawn_row *row);
void fp4_draw_outliers(fp4_drawn_row *row);
void fp4_draw_wide_floats(fp4_drawn_row *row);
void fp4_draw_special_floats(fp4_drawn_row *row);

/* These write `data` and `scales`. */
void fp4_draw_narrow(fp4_drawn_row *row);
void fp4_draw_wide(fp4_drawn_row *row);
void fp4_draw_special(fp4_drawn_row *row);
void fp4_draw_special_weights(fp4_drawn_row *row);

#endif
