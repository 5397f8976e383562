/* The tables that hold no times. */
#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>

#include "experiments/report/tables.h"

enum { MAX_FAILURES_LISTED = 50 };

static void put_verdict(fp4_page *page, const fp4_row *const *rows, int64_t count,
                        const char *data) {
    int64_t tally[FP4_SKIPPED + 1] = {0};
    for (int64_t i = 0; i < count; i++)
        tally[rows[i]->verdict] += strcasecmp(rows[i]->data, data) == 0;
    int worst = FP4_FAIL;
    while (worst > FP4_EXACT && !tally[worst])
        worst--;
    int64_t ran = tally[FP4_EXACT] + tally[FP4_MODEL] + tally[FP4_BOUNDED] + tally[FP4_FAIL];
    const char *name = fp4_verdict_name((fp4_verdict)worst);
    if (ran == 0)
        fp4_page_cell(page, "%s", tally[FP4_SKIPPED] ? fp4_verdict_name(FP4_SKIPPED) : "–");
    else if (ran == tally[worst])
        fp4_page_cell(page, "%s (%" PRId64 ")", name, ran);
    else
        fp4_page_cell(page, "%s (%" PRId64 " of %" PRId64 ")", name, tally[worst], ran);
}

static int kind_order(const void *left, const void *right) {
    const fp4_label *a = left, *b = right;
    return fp4_usual_order(a->text, b->text);
}

void fp4_table_verdicts(fp4_page *page, const fp4_selection *selection) {
    const fp4_row *const *rows = selection->rows;
    fp4_values kinds;
    fp4_selection_values(selection, "data", &kinds);
    qsort(kinds.items, (size_t)kinds.count, sizeof(fp4_label), kind_order);
    fp4_page_column(page, FP4_LEFT, "%s", selection->query.problem ? rows[0]->problem : "variant");
    for (int i = 0; i < kinds.count; i++)
        fp4_page_column(page, FP4_LEFT, "%s", kinds.items[i].text);
    for (int64_t start = 0, end = 0; start < selection->count; start = end) {
        const fp4_row *first = rows[start];
        while (end < selection->count && strcasecmp(rows[end]->variant, first->variant) == 0)
            end++;
        fp4_page_cell(page, "%s", selection->query.problem ? fp4_row_step(first) : first->variant);
        for (int i = 0; i < kinds.count; i++)
            put_verdict(page, rows + start, end - start, kinds.items[i].text);
    }
    fp4_page_end_table(page);
    fp4_page_paragraph(page,
                       "The worst verdict by kind of data on %s, at commit %s, over %" PRId64
                       " shape%s. Parentheses count the runs with that verdict, of all that were "
                       "not skipped.%s",
                       rows[0]->device, fp4_selection_list(selection, "commit").text,
                       selection->shape_count, selection->shape_count == 1 ? "" : "s",
                       kinds.has_more ? " More kinds of data are left out." : "");
}

void fp4_table_failures(fp4_page *page, const fp4_selection *selection) {
    static const char *const columns[] = {"failed", "M×N×K", "run", "config", "reason"};
    int64_t failures = 0;
    for (int64_t i = 0; i < selection->count; i++) {
        const fp4_row *row = selection->rows[i];
        if (row->verdict != FP4_FAIL || failures++ >= MAX_FAILURES_LISTED)
            continue;
        for (int c = 0; c < FP4_COUNT(columns) && failures == 1; c++)
            fp4_page_column(page, FP4_LEFT, "%s", columns[c]);
        fp4_page_cell(page, "%s", fp4_row_step(row));
        fp4_page_cell(page, "%s", fp4_shape_label(row->shape).text);
        fp4_page_cell(page, "%s, seed %" PRIu64 ", %s", row->data, row->seed, row->protocol);
        fp4_page_cell(page, "%s%s%s", row->options, *row->options ? " " : "", row->config);
        fp4_page_cell(page, "%s", row->note);
    }
    if (failures > 0)
        fp4_page_end_table(page);
    if (failures > MAX_FAILURES_LISTED)
        fp4_page_paragraph(page, "These are the first %d of %" PRId64 " failures.",
                           MAX_FAILURES_LISTED, failures);
}

void fp4_table_machine(fp4_page *page, const fp4_selection *selection) {
    static const char *const columns[][2] = {{"device", "device"},
                                             {"driver", "driver"},
                                             {"compiler", "compiler"},
                                             {"clock_mhz", "clock, MHz"},
                                             {"commit", "commit"}};
    for (int i = 0; i < FP4_COUNT(columns); i++)
        fp4_page_column(page, FP4_LEFT, "%s", columns[i][1]);
    for (int i = 0; i < FP4_COUNT(columns); i++) {
        fp4_line values = fp4_selection_list(selection, columns[i][0]);
        fp4_page_cell(page, "%s", *values.text ? values.text : "–");
    }
    fp4_page_end_table(page);
}
