#include <inttypes.h>
#include <string.h>

#include "experiments/cli/file_command.h"
#include "experiments/tensors/inspect.h"
#include "support/line.h"
#include "support/sizes.h"

enum { MOST_LISTED = 100, WIDEST = 80, COLUMNS = 3 };

static void print_quantized(const fp4_listed *item, int64_t count) {
    printf("%s %s, %s", fp4_format_name(item->format), fp4_array_shape_text(&item->shape).text,
           item->convention);
    if (item->layouts & FP4_HIGH_FIRST)
        printf(", high-first");
    for (int i = 0; i < FP4_LAYOUT_COUNT; i++)
        if (item->layouts & 1 << i)
            printf(", %s", fp4_layout_name((fp4_layout)i));
    if (count > 1)
        return;
    fp4_print_tensor_scale(item->tensor_scale);
    if (item->scale_per_matrix)
        printf(" (the first; each matrix has its own)");
    if (item->nan_scales)
        printf("; NaN scales: %" PRId64 ", the first in row %" PRId64 ", block %" PRId64,
               item->nan_scales, item->nan_row, item->nan_block);
    if (item->negative_scales)
        printf("; negative scales: %" PRId64, item->negative_scales);
}

static fp4_line label_of(const fp4_name_group *family) {
    return fp4_linef("%.400s (%" PRId64 ")", family->pattern, family->count);
}

static void print_family(const fp4_name_group *family, const int64_t widths[COLUMNS]) {
    const fp4_listed *item = family->first;
    fp4_line label = label_of(family);
    fp4_print_name(family->count > 1 ? label.text : item->name, (int)widths[0]);
    printf("  ");
    if (item->array.type_name[0]) {
        fp4_print_name(item->array.type_name, (int)widths[1] + 2);
        printf("%-*s", item->convention ? (int)widths[2] + 2 : 0,
               fp4_array_shape_text(&item->array).text);
    }
    if (item->fault) {
        printf("named as in %s, but ", item->convention);
        fp4_print_name(item->fault, 0);
    } else if (item->convention) {
        print_quantized(item, family->count);
    }
    printf("\n");
}

static void print_families(const fp4_name_group *families, int64_t count) {
    int64_t widths[COLUMNS] = {0};
    for (const fp4_name_group *family = families; family < families + count; family++) {
        const fp4_listed *item = family->first;
        fp4_line label = label_of(family);
        fp4_shape_text shape = fp4_array_shape_text(&item->array);
        const char *cells[] = {family->count > 1 ? label.text : item->name, item->array.type_name,
                               shape.text};
        for (int i = 0; i < COLUMNS; i++)
            widths[i] = fp4_max(widths[i], fp4_min((int64_t)strlen(cells[i]), WIDEST));
    }
    for (int64_t i = 0; i < count; i++)
        print_family(&families[i], widths);
}

static void print_totals(const fp4_listing *listing, int is_summary) {
    int64_t layers = 0, refused = 0, weights = 0, bytes = 0, fp4_bytes = 0;
    for (const fp4_listed *item = listing->items; item < listing->items + listing->count; item++) {
        int is_layer = item->convention && !item->fault;
        layers += is_layer;
        refused += item->fault != NULL;
        weights += is_layer ? fp4_array_count(&item->shape) : 0;
        bytes += item->entry->bytes;
        fp4_bytes += is_layer || item->is_part ? item->entry->bytes : 0;
    }
    printf("%" PRId64 " tensors, %" PRId64 " with FP4 codes", listing->count, layers);
    if (refused)
        printf(", %" PRId64 " that cannot be read", refused);
    printf("\n");
    if (!is_summary)
        return;
    printf("%s", fp4_size_text(bytes).text);
    if (layers)
        printf(", of which %s hold %" PRId64 " FP4 weights, at %.2f bits each",
               fp4_size_text(fp4_bytes).text, weights, 8 * (double)fp4_bytes / (double)weights);
    printf("; --all lists every tensor\n");
}

static fp4_status inspect(fp4_file_call *call, fp4_error *error) {
    const char *name = call->operands[0];
    fp4_depth depth = call->given[FP4_OPT_JSON] ? FP4_HEADERS_ONLY : FP4_SURVEY_SCALES;
    fp4_listing listing;
    FP4_TRY(fp4_inspect(&call->pool, name, &call->single.options, depth, &listing, error));
    if (call->given[FP4_OPT_JSON])
        return fp4_about(name, fp4_listing_write_json(stdout, &listing, error), error);
    int is_summary = listing.count > MOST_LISTED && !call->given[FP4_OPT_ALL];
    int64_t count = listing.count;
    fp4_name_group *families = fp4_pool_alloc(&call->pool, count, sizeof *families, error);
    if (!families)
        return FP4_NO_MEMORY;
    for (int64_t i = 0; i < count; i++)
        families[i] = (fp4_name_group){listing.items[i].name, &listing.items[i], 1};
    if (is_summary)
        FP4_TRY(fp4_families_merge(&call->pool, families, &count, error));
    print_families(families, count);
    if (listing.count != 1)
        print_totals(&listing, is_summary);
    return FP4_OK;
}

static int run(int argc, char **argv, fp4_error *error) {
    static const fp4_file_command command = {.allowed = FP4_OPT(FORMAT) | FP4_OPT(LAYOUT) |
                                                        FP4_OPT(ALL) | FP4_OPT(JSON),
                                             .operand_count = 1,
                                             .operand_names = "a FILE",
                                             .body = inspect};
    return fp4_file_command_run(&command, argc, argv, error);
}

/* clang-format off */
static const char help[] =
    "usage: fp4lab inspect FILE [OPTIONS]\n\n"
    "FILE is a .npy, safetensors or GGUF file, a checkpoint's index or directory, or one tensor.\n"
    FP4_HELP_NAMES
    "\n"
    "  --all              list every tensor; over 100 are otherwise grouped by name\n"
    "  --json             where each tensor lies and how each FP4 layer is stored, for programs\n"
    FP4_HELP_LAYOUT
    FP4_HELP_FORMAT
    "\n"
    "example: fp4lab inspect model.safetensors.index.json\n";
/* clang-format on */

const fp4_command fp4_cmd_inspect = {
    "inspect", "list a file's tensors, their FP4 convention, and NaN scales", help, run};
