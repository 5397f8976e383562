#include "tests/report/fixture.h"

#include <stdio.h>

const fp4_shape fixture_shapes[3] = {{4, 2880, 512, 1}, {16, 2112, 7168, 1}, {32, 4096, 512, 1}};
fp4_rows fixture_rows;
fp4_error fixture_error;

void fixture_close(void) {
    fp4_rows_free(&fixture_rows);
    shell_close();
}

fp4_row *fixture_add(const char *step, fp4_shape shape, double microseconds) {
    fp4_row row = fp4_row_blank();
    SET_TEXT(row.problem, "mxfp4-mm");
    (void)snprintf(row.variant, sizeof row.variant, "mxfp4-mm/hopper/%s", step);
    (void)snprintf(row.idea, sizeof row.idea, "idea of %s", step);
    SET_TEXT(row.data, "contest");
    SET_TEXT(row.device, "Test Card");
    SET_TEXT(row.protocol, "stream");
    SET_TEXT(row.commit, "abc123");
    row.shape = shape;
    row.verdict = FP4_EXACT;
    row.median_us = microseconds;
    row.noise = 0.01;
    row.floor_us = row.read_floor_us = 1;
    row.math_floor_us = 0.5;
    row.bytes = shape.n * shape.k / 2;
    row.operations = 2 * shape.m * shape.n * shape.k;
    cr_assert_eq(fp4_rows_append(&fixture_rows, &row, NULL), FP4_OK);
    return &fixture_rows.items[fixture_rows.count - 1];
}

void fixture_add_ladder(void) {
    static const struct {
        const char *step;
        double times[2];
    } ladder[] = {
        {"peer_blas", {4, 9}}, {"auto", {2, 8}}, {"02_fast", {4, 16}}, {"01_slow", {10, 40}}};
    for (int i = 0; i < FP4_COUNT(ladder); i++)
        for (int s = 1; s >= 0; s--)
            fixture_add(ladder[i].step, fixture_shapes[s], ladder[i].times[s]);
}

const fp4_rows *fixture_merge(void) {
    cr_assert_eq(fp4_merge_finish(&fixture_rows, NULL, NULL), FP4_OK);
    fp4_merge_invariance(&fixture_rows);
    return &fixture_rows;
}
