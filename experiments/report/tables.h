/* The tables of the report and the docs. Each ends with a line that says what was measured. */
#ifndef FP4_EXPERIMENTS_REPORT_TABLES_H
#define FP4_EXPERIMENTS_REPORT_TABLES_H

#include "experiments/report/grid.h"
#include "experiments/report/page.h"

/* A line for each shape: the leader, its rivals and the floor. */
void fp4_table_headline(fp4_page *page, const fp4_grid *grid);

/* The same with a group of lines for each N×K, and a column for each M. */
void fp4_table_tokens(fp4_page *page, const fp4_grid *grid);

/* No table, but a paragraph: who wins, by how much, and under which conditions. */
void fp4_table_result(fp4_page *page, const fp4_grid *grid);

/* The columns of a table that has a line for each of the grid's, beside its name and geomean. */
enum {
    FP4_SHOW_IDEA = 1,
    FP4_SHOW_VERDICT = 2,
    FP4_SHOW_SHAPES = 4,
    FP4_SHOW_GAIN = 8,       /* over the step that it builds on */
    FP4_SHOW_PEERS = 16,     /* speed beside each peer, and share of the floor */
    FP4_SHOW_BY_CONFIG = 32, /* the lines are configurations: speed beside the first */
    FP4_TABLE_LADDER = FP4_SHOW_IDEA | FP4_SHOW_VERDICT | FP4_SHOW_SHAPES | FP4_SHOW_GAIN,
    FP4_TABLE_SUMMARY = FP4_SHOW_IDEA | FP4_SHOW_VERDICT | FP4_SHOW_GAIN | FP4_SHOW_PEERS,
    FP4_TABLE_TIMES = FP4_SHOW_SHAPES,
    FP4_TABLE_CONFIGS = FP4_SHOW_VERDICT | FP4_SHOW_SHAPES | FP4_SHOW_BY_CONFIG
};

void fp4_table_lines(fp4_page *page, const fp4_grid *grid, int show);

/* The times with a line for each shape, for when the shapes are too many to be columns. */
void fp4_table_by_shape(fp4_page *page, const fp4_grid *grid);

/* The parts of those tables. A cell is bold if it competes and its time reads as `least` does. */
void fp4_table_time(fp4_page *page, const fp4_grid *grid, const fp4_series *line, int64_t shape,
                    double least);

enum {
    FP4_SAY_MEAN = 1,
    FP4_SAY_FLOOR = 2,
    FP4_SAY_TUNED = 4,
    FP4_SAY_IDEAS = 8 /* the rivals' */
};
void fp4_table_caption(fp4_page *page, const fp4_grid *grid, const char *legend, int says);

/* Each variant's worst verdict on each kind of data. */
void fp4_table_verdicts(fp4_page *page, const fp4_selection *selection);

/* The rows that failed, with their reasons; nothing if there are none. */
void fp4_table_failures(fp4_page *page, const fp4_selection *selection);

/* The device, and what the rows were built with. */
void fp4_table_machine(fp4_page *page, const fp4_selection *selection);

#endif
