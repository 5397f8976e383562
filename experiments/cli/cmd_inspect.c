#include <inttypes.h>
#include <string.h>

#include "experiments/cli/file_command.h"
#include "experiments/files/inspect.h"
#include "reference/sizes.h"

static void print_quantized(const fp4_listed *item) {
    printf("%s %s, %s", fp4_format_name(item->format), fp4_array_shape_text(&item->shape).text,
           item->convention);
    fp4_print_tensor_scale(item->tensor_scale);
    if (item->scale_per_matrix)
        printf(" (the first; each matrix has its own)");
    if (item->nan_scales)
        printf("; NaN scales: %" PRId64 ", the first in row %" PRId64 ", block %" PRId64,
               item->nan_scales, item->nan_row, item->nan_block);
    if (item->negative_scales)
        printf("; negative scales: %" PRId64, item->negative_scales);
}

static void print_listing(const fp4_listing *listing) {
    enum { WIDEST = 80 };
    int64_t widths[3] = {0};
    int64_t quantized = 0;
    for (const fp4_listed *item = listing->items; item < listing->items + listing->count; item++) {
        fp4_shape_text shape = fp4_array_shape_text(&item->array);
        const char *cells[] = {item->name, item->array.type_name, shape.text};
        for (int i = 0; i < 3; i++)
            widths[i] = fp4_max(widths[i], fp4_min((int64_t)strlen(cells[i]), WIDEST));
    }
    for (const fp4_listed *item = listing->items; item < listing->items + listing->count; item++) {
        fp4_print_name(item->name, (int)widths[0]);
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
            print_quantized(item);
            quantized++;
        }
        printf("\n");
    }
    if (listing->count != 1)
        printf("%" PRId64 " tensors, %" PRId64 " with FP4 codes\n", listing->count, quantized);
}

static fp4_status inspect(fp4_file_call *call, fp4_error *error) {
    fp4_listing listing;
    FP4_TRY(fp4_inspect(&call->pool, call->operands[0], &call->single.options, &listing, error));
    print_listing(&listing);
    return FP4_OK;
}

static int run(int argc, char **argv, fp4_error *error) {
    static const fp4_file_command command = {.allowed = FP4_OPT(FORMAT) | FP4_OPT(LAYOUT),
                                             .operand_count = 1,
                                             .operand_names = "a FILE",
                                             .body = inspect};
    return fp4_file_command_run(&command, argc, argv, error);
}

/* clang-format off */
static const char help[] =
    "usage: fp4lab inspect FILE\n\n"
    "FILE is a .npy, safetensors or GGUF file, a checkpoint's index or directory, or one tensor.\n"
    FP4_HELP_NAMES
    "\n"
    FP4_HELP_LAYOUT
    FP4_HELP_FORMAT
    "\n"
    "example: fp4lab inspect model.safetensors.index.json\n";
/* clang-format on */

const fp4_command fp4_cmd_inspect = {
    "inspect", "list a file's tensors, their FP4 convention, and NaN scales", help, run};
