/* Where the wrong outputs lie, and whether they were ever stored. */
#include <inttypes.h>
#include <math.h>

#include "reference/diagnose/replay.h"
#include "reference/rounding.h"
#include "support/sizes.h"

enum { RUN = 8 }; /* no kernel's tile is smaller than this both ways */

/* The rows, or the columns, that hold a wrong output. */
typedef struct span {
    int64_t count, first, last;
} span;

static span find_span(const fp4_scene *scene, int of_rows) {
    span found = {0, 0, 0};
    for (int64_t i = 0; i < (of_rows ? scene->m : scene->n); i++) {
        int wrong = 0;
        for (int64_t j = 0; j < (of_rows ? scene->n : scene->m) && !wrong; j++)
            wrong = fp4_scene_is_wrong(scene, of_rows ? i * scene->n + j : j * scene->n + i);
        if (wrong)
            found = (span){found.count + 1, found.count ? found.first : i, i};
    }
    return found;
}

/* Whether the aligned run around `at`, of a line that starts at `start`, holds only `bits`. A run
 * that the edge cuts short takes its length from the one before. */
static int run_holds(const fp4_scene *scene, int64_t start, int64_t stride, int64_t length,
                     int64_t at, uint32_t bits) {
    int64_t end = fp4_min(at / RUN * RUN + RUN, length);
    for (int64_t i = fp4_max(end - RUN, 0); i < end; i++)
        if (fp4_load_bits(scene->type, scene->got, start + i * stride) != bits)
            return 0;
    return length > 1 || scene->m * scene->n == 1;
}

static int is_unwritten(const fp4_scene *scene, int64_t first_wrong) {
    uint32_t bits = fp4_load_bits(scene->type, scene->got, first_wrong);
    if (isinf(fp4_scene_got(scene, first_wrong))) /* far likelier an overflow than a filler */
        return 0;
    for (int64_t i = first_wrong; i < scene->m * scene->n; i++) {
        int64_t row = i / scene->n;
        int64_t col = i % scene->n;
        if (fp4_scene_is_wrong(scene, i) &&
            !run_holds(scene, row * scene->n, 1, scene->n, col, bits) &&
            !run_holds(scene, col, scene->n, scene->m, row, bits))
            return 0;
    }
    return 1;
}

/* Whether the wrong outputs are NaN and fill whole lines, which lie as no tiles would. A scale that
 * is read from padding does that, since NaN times a masked code is NaN. */
static int has_scattered_nan_lines(const fp4_scene *scene, int of_rows) {
    int64_t lines = of_rows ? scene->m : scene->n, length = of_rows ? scene->n : scene->m;
    int64_t in_lines = 0;
    int is_ragged = 0;
    for (int64_t i = 0, before = 0; i < lines; i++) {
        int64_t nans = 0, wrong = 0;
        for (int64_t j = 0; j < length; j++) {
            int64_t index = of_rows ? i * scene->n + j : j * scene->n + i;
            float got = fp4_scene_got(scene, index);
            nans += isnan(got) && !fp4_is_fill(scene->type, scene->got, index);
            wrong += fp4_scene_is_wrong(scene, index);
        }
        int64_t is_whole = nans == length && wrong > 0;
        in_lines += is_whole ? wrong : 0;
        is_ragged |= before && !is_whole && i % RUN != 0;
        is_ragged |= !before && is_whole && i % RUN != 0 && (i + 1 < lines || in_lines > wrong);
        before = is_whole;
    }
    return is_ragged && in_lines == scene->wrong && length > 1;
}

/* The aligned tiles of one size that hold a wrong output. */
typedef struct tiling {
    int64_t height, width;
    int64_t count, outputs;
} tiling;

static tiling find_tiles(const fp4_scene *scene, int64_t height, int64_t width) {
    tiling found = {height, width, 0, 0};
    for (int64_t top = 0; top < scene->m; top += height) {
        for (int64_t left = 0; left < scene->n; left += width) {
            int64_t cols = fp4_min(width, scene->n - left);
            int64_t outputs = fp4_min(height, scene->m - top) * cols, i = 0;
            while (i < outputs &&
                   !fp4_scene_is_wrong(scene, (top + i / cols) * scene->n + left + i % cols))
                i++;
            found.count += i < outputs;
            found.outputs += i < outputs ? outputs : 0;
        }
    }
    return found;
}

/* Names the largest tiles that cover no more than the smallest do, if most of each is wrong and
 * they are not the whole of C. */
static void describe_tiles(const fp4_scene *scene, char *sentence) {
    tiling best = find_tiles(scene, RUN, RUN);
    *sentence = '\0';
    if (2 * scene->wrong <= best.outputs || best.outputs == scene->m * scene->n)
        return;
    for (int taller = 0; taller < 2; taller++) {
        while (taller ? best.height < scene->m : best.width < scene->n) {
            tiling next = find_tiles(scene, best.height << taller, best.width << !taller);
            if (next.outputs > best.outputs)
                break;
            best = next;
        }
    }
    fp4_say(sentence, " They fill %" PRId64 " tile%s of %" PRId64 "x%" PRId64 ".", best.count,
            best.count == 1 ? "" : "s", fp4_min(best.height, scene->m),
            fp4_min(best.width, scene->n));
}

void fp4_explain_pattern(const fp4_scene *scene, fp4_diagnosis *diagnosis) {
    int64_t first_wrong = 0;
    while (!fp4_scene_is_wrong(scene, first_wrong))
        first_wrong++;
    int unwritten = is_unwritten(scene, first_wrong);
    span rows = find_span(scene, 1);
    span cols = find_span(scene, 0);
    char tiles[FP4_SENTENCE_BYTES];
    describe_tiles(scene, tiles);
    fp4_conclude(diagnosis, unwritten ? FP4_CAUSE_UNWRITTEN : FP4_CAUSE_UNKNOWN);
    fp4_say(diagnosis->finding,
            "the wrong outputs lie in %" PRId64 " of the rows from %" PRId64 " to %" PRId64
            ", and %" PRId64 " of the columns from %" PRId64 " to %" PRId64 ".%s",
            rows.count, rows.first, rows.last, cols.count, cols.first, cols.last, tiles);
    for (int of_rows = 0; of_rows < 2; of_rows++) {
        if (!has_scattered_nan_lines(scene, of_rows))
            continue;
        fp4_conclude(diagnosis, FP4_CAUSE_PADDING);
        fp4_say(
            diagnosis->evidence,
            "those %s are NaN throughout, as when one of %s's scales is, and the others are right.",
            of_rows ? "rows" : "columns", of_rows ? "A" : "B");
        fp4_say(diagnosis->alternative, "if C held NaN before, they were never stored.");
        return;
    }
    float filler = fp4_scene_got(scene, first_wrong);
    if (unwritten)
        fp4_say(diagnosis->evidence,
                "all %" PRId64 " hold %g, in whole runs, and the others are right.", scene->wrong,
                filler);
    else
        fp4_say(diagnosis->evidence,
                "no usual order of f32 sums gives these %" PRId64
                " outputs, and no single known fault does.",
                scene->wrong);
    if (unwritten && isnan(filler))
        fp4_say(diagnosis->alternative,
                "if C did not hold NaN before, a NaN scale from padding reached them.");
}
