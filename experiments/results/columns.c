#include "experiments/results/columns.h"

#define FIELD(field) FP4_FIELD(fp4_row, field)

static const char *verdict_name(int verdict) {
    return verdict <= FP4_SKIPPED ? fp4_verdict_name((fp4_verdict)verdict) : NULL;
}

static const char *repeatability_name(int value) {
    static const char *const names[] = {
        [FP4_NOT_REPEATED] = "", [FP4_REPEATABLE] = "yes", [FP4_NOT_REPEATABLE] = "no"};
    return value < FP4_COUNT(names) ? names[value] : NULL;
}

static const char *regime_name(int regime) {
    static const char *const names[] = {[FP4_ANY_SHAPE] = "",
                                        [FP4_FEW_TOKENS] = "few-tokens",
                                        [FP4_MANY_TOKENS] = "many-tokens",
                                        [FP4_SHORT_K] = "short-k",
                                        [FP4_LONG_K] = "long-k"};
    return regime < FP4_COUNT(names) ? names[regime] : NULL;
}

const fp4_column fp4_columns[] = {
    {"format", FP4_CELL_FORMAT, FP4_COLUMN_FILLED, .most = FP4_RESULTS_FORMAT},
    {"problem", FP4_CELL_WORD, FP4_COLUMN_FILLED, FIELD(problem)},
    {"variant", FP4_CELL_TEXT, FP4_COLUMN_FILLED, FIELD(variant)},
    {"config", FP4_CELL_TEXT, FP4_COLUMN_NEEDED, FIELD(config)},
    {"asked", FP4_CELL_TEXT, FP4_COLUMN_OPTIONAL, FIELD(asked)},
    {"m", FP4_CELL_SIZE, FP4_COLUMN_FILLED, FIELD(shape.m), .most = FP4_MAX_DIMENSION},
    {"n", FP4_CELL_SIZE, FP4_COLUMN_FILLED, FIELD(shape.n), .most = FP4_MAX_DIMENSION},
    {"k", FP4_CELL_SIZE, FP4_COLUMN_FILLED, FIELD(shape.k), .most = FP4_MAX_DIMENSION},
    {"l", FP4_CELL_SIZE, FP4_COLUMN_FILLED, FIELD(shape.l), .most = FP4_MAX_DIMENSION},
    {"out_type", FP4_CELL_WORD, FP4_COLUMN_OPTIONAL, FIELD(out_type)},
    {"data", FP4_CELL_TEXT, FP4_COLUMN_NEEDED, FIELD(data)},
    {"seed", FP4_CELL_WHOLE, FP4_COLUMN_NEEDED, FIELD(seed)},
    {"device", FP4_CELL_TEXT, FP4_COLUMN_NEEDED, FIELD(device)},
    {"protocol", FP4_CELL_WORD, FP4_COLUMN_NEEDED, FIELD(protocol)},
    {"verdict", FP4_CELL_CHOICE, FP4_COLUMN_FILLED, FIELD(verdict), .choice = verdict_name},
    {"inexact", FP4_CELL_COUNT, FP4_COLUMN_OPTIONAL, FIELD(inexact)},
    {"modelled", FP4_CELL_COUNT, FP4_COLUMN_OPTIONAL, FIELD(modelled)},
    {"past_contest", FP4_CELL_COUNT, FP4_COLUMN_OPTIONAL, FIELD(past_contest)},
    {"median_us", FP4_CELL_REAL, FP4_COLUMN_NEEDED, FIELD(median_us)},
    {"noise", FP4_CELL_REAL, FP4_COLUMN_OPTIONAL, FIELD(noise)},
    {"samples", FP4_CELL_COUNT, FP4_COLUMN_OPTIONAL, FIELD(samples)},
    {"floor_us", FP4_CELL_REAL, FP4_COLUMN_NEEDED, FIELD(floor_us)},
    {"read_floor_us", FP4_CELL_REAL, FP4_COLUMN_OPTIONAL, FIELD(read_floor_us)},
    {"math_floor_us", FP4_CELL_REAL, FP4_COLUMN_OPTIONAL, FIELD(math_floor_us)},
    {"bytes", FP4_CELL_COUNT, FP4_COLUMN_OPTIONAL, FIELD(bytes)},
    {"operations", FP4_CELL_COUNT, FP4_COLUMN_OPTIONAL, FIELD(operations)},
    {"commit", FP4_CELL_WORD, FP4_COLUMN_NEEDED, FIELD(commit)},
    {"driver", FP4_CELL_TEXT, FP4_COLUMN_OPTIONAL, FIELD(driver)},
    {"compiler", FP4_CELL_TEXT, FP4_COLUMN_OPTIONAL, FIELD(compiler)},
    {"clock_mhz", FP4_CELL_COUNT, FP4_COLUMN_OPTIONAL, FIELD(clock_mhz)},
    {"note", FP4_CELL_TEXT, FP4_COLUMN_OPTIONAL, FIELD(note)},
    {"idea", FP4_CELL_TEXT, FP4_COLUMN_OPTIONAL, FIELD(idea)},
    {"options", FP4_CELL_WORD, FP4_COLUMN_OPTIONAL, FIELD(options)},
    {"error", FP4_CELL_REAL, FP4_COLUMN_OPTIONAL, FIELD(error)},
    {"repeatable", FP4_CELL_CHOICE, FP4_COLUMN_OPTIONAL, FIELD(repeatable),
     .choice = repeatability_name},
    {"builds_on", FP4_CELL_TEXT, FP4_COLUMN_OPTIONAL, FIELD(builds_on)},
    {"regime", FP4_CELL_CHOICE, FP4_COLUMN_OPTIONAL, FIELD(regime), .choice = regime_name},
    {0}};
