#include "experiments/report/tokens.h"

#include <string.h>

/* Adds to an ordered set. Returns whether there was no room. */
static int insert(fp4_shape *set, int *count, int most, fp4_shape item) {
    int at = 0;
    while (at < *count && fp4_shape_order(set[at], item) < 0)
        at++;
    if (at < *count && fp4_shape_order(set[at], item) == 0)
        return 0;
    if (*count == most)
        return 1;
    memmove(set + at + 1, set + at, (size_t)((*count)++ - at) * sizeof *set);
    set[at] = item;
    return 0;
}

fp4_token_axes fp4_token_axes_of(const fp4_selection *selection) {
    fp4_token_axes axes = {0};
    for (int64_t s = 0; s < selection->shape_count; s++) {
        fp4_shape layer = selection->shapes[s], tokens = {.m = layer.m};
        layer.m = 0;
        axes.has_more_layers |= insert(axes.layers, &axes.layer_count, FP4_MAX_LAYERS, layer);
        axes.has_more_tokens |=
            insert(axes.tokens, &axes.token_count, FP4_MAX_TOKEN_COUNTS, tokens);
    }
    return axes;
}

int fp4_is_token_sweep(const fp4_selection *selection) {
    fp4_token_axes axes = fp4_token_axes_of(selection);
    return !axes.has_more_layers && selection->shape_count >= 3 * axes.layer_count;
}

int fp4_is_of_layer(fp4_shape shape, fp4_shape layer) {
    shape.m = layer.m;
    return fp4_shape_order(shape, layer) == 0;
}

fp4_line fp4_layer_label(fp4_shape layer) {
    return fp4_linef("%s", fp4_shape_label(layer).text + strlen("0×"));
}
