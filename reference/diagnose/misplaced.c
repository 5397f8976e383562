/* Right outputs in the wrong rows or columns of C. */
#include <inttypes.h>

#include "reference/diagnose/replay.h"

/* A line of a few values, or of equal ones, could match another by chance. */
enum { LEAST_CHANGES = 3, MOST_NAMED = 5, MOST_COMPARED_LINES = 1 << 28 };

typedef struct lines {
    const fp4_scene *scene;
    int64_t count, length;
    int64_t apart, step; /* in outputs: between lines, and along one */
} lines;

static int holds(const lines *c, int64_t line, int64_t source) {
    for (int64_t i = 0; i < c->length; i++) {
        int64_t at = source * c->apart + i * c->step;
        float got = fp4_scene_got(c->scene, line * c->apart + i * c->step);
        if (!fp4_same_value(got, fp4_load(c->scene->type, c->scene->exact, at)) &&
            !(got >= c->scene->bounds[at].low && got <= c->scene->bounds[at].high))
            return 0;
    }
    return 1;
}

static int is_telling(const lines *c, int64_t line) {
    int changes = 0;
    for (int64_t i = 1, at = line * c->apart + c->step; i < c->length; i++, at += c->step) {
        float step = fp4_scene_got(c->scene, at) - fp4_scene_got(c->scene, at - c->step);
        changes += isfinite(step) && step != 0;
    }
    return changes >= LEAST_CHANGES;
}

/* The nearest line whose outputs this one has, or -1. */
static int64_t find_source(const lines *c, int64_t line, int64_t *compared) {
    for (int64_t away = 0; away < c->count && ++*compared < MOST_COMPARED_LINES; away++) {
        if (line + away < c->count && holds(c, line, line + away))
            return line + away;
        if (away > 0 && away <= line && holds(c, line, line - away))
            return line - away;
    }
    return -1;
}

static int explain(const lines *c, const char *name, fp4_diagnosis *diagnosis) {
    char moves[FP4_SENTENCE_BYTES] = "";
    int64_t moved = 0, telling = 0, compared = 0;
    for (int64_t line = 0; line < c->count; line++) {
        int64_t source = find_source(c, line, &compared);
        if (source < 0)
            return 0;
        moved += source != line;
        if (source != line && is_telling(c, line) && telling++ < MOST_NAMED)
            fp4_say(moves, "%s%s %" PRId64 " has those of %" PRId64, moves, *moves ? "," : "", line,
                    source);
    }
    if (2 * telling <= moved)
        return 0;
    *diagnosis = (fp4_diagnosis){0};
    fp4_conclude(diagnosis, FP4_CAUSE_MISPLACED);
    fp4_say(diagnosis->finding, "right outputs are in the wrong %ss: %s%s%s.", name, name, moves,
            moved > MOST_NAMED ? ", and so on" : "");
    fp4_say(diagnosis->evidence,
            "each of the %" PRId64 " wrong %ss is another, up to summation order.", moved, name);
    return 1;
}

int fp4_find_misplaced(const fp4_scene *scene, fp4_diagnosis *diagnosis) {
    return explain(&(lines){scene, scene->n, scene->m, 1, scene->n}, "column", diagnosis) ||
           explain(&(lines){scene, scene->m, scene->n, scene->n, 1}, "row", diagnosis);
}
