#include "experiments/report/answer.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "experiments/report/runs.h"
#include "experiments/report/standing.h"

enum { MAX_FAILING_NAMED = 12 };

static void put_standing(fp4_page *page, const fp4_grid *grid) {
    static const char *const columns[] = {"problem", "fastest",  "µs",         "lead",
                                          "wins",    "of floor", "measured on"};
    for (int i = page->columns; i < FP4_COUNT(columns); i++)
        fp4_page_column(page, i == 2 || i == 5 ? FP4_RIGHT : FP4_LEFT, "%s", columns[i]);
    fp4_standing standing = fp4_standing_of(grid);
    const fp4_series *winner = standing.winner ? standing.winner : grid->leader;
    const fp4_row *row = grid->selection.rows[0];
    fp4_page_cell(page, "%s", row->problem);
    fp4_page_strong_cell(page, fp4_series_title(winner).text);
    fp4_page_cell(page, "%s", fp4_series_label(grid, winner, FP4_MEAN).text);
    if (standing.second) {
        fp4_page_cell(page, "%s over %s",
                      fp4_ratio_label(fp4_series_speedup(grid, winner, standing.second)).text,
                      fp4_series_title(standing.second).text);
        fp4_page_cell(page, "%" PRId64 " of %" PRId64, standing.wins, standing.contests);
    } else {
        fp4_page_cell(page, "no peer was timed");
        fp4_page_cell(page, "–");
    }
    fp4_page_cell(page, "%s",
                  fp4_percent_label(fp4_series_speedup(grid, winner, &grid->floor)).text);
    fp4_page_cell(page, "%" PRId64 " shape%s, %s data, %s, %s%s%s", grid->mean_shapes,
                  grid->mean_shapes == 1 ? "" : "s", row->data, row->protocol, row->out_type,
                  *row->options ? ", " : "", row->options);
}

static const char *owner_of(const fp4_row *row) {
    fp4_role role = fp4_row_role(row);
    return role == FP4_ROLE_PEER    ? "a peer"
           : role == FP4_ROLE_GUEST ? "a plugin or submission"
                                    : "this project's";
}

typedef struct failures {
    const fp4_row *first;
    int64_t ran, failed;
    int is_rough; /* its times count, and none of its failures has a gross error */
} failures;

/* Of the variant whose rows start at `*at`, which moves past them. Merged rows keep them together.
 */
static failures count_failures(const fp4_selection *device, int64_t *at) {
    failures found = {.first = device->rows[*at]};
    int is_gross = 0;
    for (; *at < device->count && !strcasecmp(device->rows[*at]->variant, found.first->variant);
         ++*at) {
        const fp4_row *row = device->rows[*at];
        found.ran += row->verdict != FP4_SKIPPED;
        found.failed += row->verdict == FP4_FAIL;
        found.is_rough |= fp4_row_is_rough(row);
        is_gross |= row->verdict == FP4_FAIL && row->error > FP4_ROUGH_ERROR;
    }
    found.is_rough &= !is_gross;
    return found;
}

/* A sentence for each variant that failed. A less accurate peer has one for all its problems. */
static void put_failures(fp4_page *page, const fp4_selection *device) {
    failures named[MAX_FAILING_NAMED];
    int count = 0;
    int64_t more = 0;
    for (int64_t at = 0; at < device->count;) {
        failures next = count_failures(device, &at), *same = NULL;
        for (int i = 0; next.is_rough && i < count; i++)
            if (named[i].is_rough &&
                !strcasecmp(fp4_row_step(named[i].first), fp4_row_step(next.first)))
                same = &named[i];
        if (same)
            same->failed += next.failed;
        else if (next.failed && count < MAX_FAILING_NAMED)
            named[count++] = next;
        else
            more += next.failed > 0;
    }
    for (const failures *each = named; each < named + count; each++) {
        if (each->is_rough)
            fp4_page_sentence(page,
                              "%s (a peer) failed %" PRId64 ", and is shown as less accurate.",
                              fp4_row_step(each->first), each->failed);
        else
            fp4_page_sentence(page, "%s (%s) failed %" PRId64 " of %" PRId64 ".",
                              each->first->variant, owner_of(each->first), each->failed, each->ran);
    }
    if (more)
        fp4_page_sentence(page, "So did %" PRId64 " more variants.", more);
}

static void put_checks(fp4_page *page, const fp4_selection *device) {
    int64_t ran = 0, failed = 0, skipped = 0, absurd = 0;
    for (int64_t i = 0; i < device->count; i++) {
        const fp4_row *row = device->rows[i];
        int is_own = fp4_row_role(row) == FP4_ROLE_STEP || fp4_row_role(row) == FP4_ROLE_AUTO;
        ran += is_own && row->verdict != FP4_SKIPPED;
        failed += is_own && row->verdict == FP4_FAIL;
        skipped += row->verdict == FP4_SKIPPED;
        absurd += row->median_us > 0 && !fp4_time_is_plausible(row->median_us);
    }
    if (!fp4_has_time(device))
        fp4_page_sentence(page, "No times%s.",
                          strcasestr(device->rows[0]->device, "-model")
                              ? ": it ran only on a model of the card"
                              : "");
    if (ran > 0)
        fp4_page_sentence(page, "This project's kernels passed %" PRId64 " of %" PRId64 " checks.",
                          ran - failed, ran);
    put_failures(page, device);
    if (skipped)
        fp4_page_sentence(page, "Rows skipped: %" PRId64 ".", skipped);
    if (absurd)
        fp4_page_sentence(page, "Rows left out for an absurd time: %" PRId64 ".", absurd);
    fp4_page_end_paragraph(page);
}

static int64_t count_compared(const fp4_grid *grid) {
    return grid->mean_shapes * (grid->rival_count + 1);
}

fp4_status fp4_answer(fp4_page *page, const fp4_selection *device, fp4_pool *pool,
                      fp4_grid *fullest, fp4_error *error) {
    fp4_page_heading(page, 3, "On %s", fp4_device_title(device->rows[0]));
    for (int64_t start = 0; start < device->count;) {
        fp4_selection problem = fp4_part_at(device, start, FP4_SAME_PROBLEM);
        for (const fp4_row *run = fp4_next_run(&problem, NULL); run;) {
            fp4_grid grid;
            FP4_TRY(fp4_main_grid(&problem, &run, pool, &grid, error));
            put_standing(page, &grid);
            if (count_compared(&grid) > count_compared(fullest))
                *fullest = grid;
        }
        start += problem.count;
    }
    if (page->columns)
        fp4_page_end_table(page);
    put_checks(page, device);
    return FP4_OK;
}
