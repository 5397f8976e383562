#include "reference/diagnose/replay.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "reference/envelope.h"
#include "support/parallel.h"

int fp4_scene_differs(const fp4_scene *scene, int64_t index) {
    return !fp4_same_value(fp4_scene_got(scene, index), fp4_load(scene->type, scene->exact, index));
}

int fp4_scene_is_wrong(const fp4_scene *scene, int64_t index) {
    return !fp4_interval_holds(scene->bounds[index], fp4_scene_got(scene, index));
}

const int *fp4_scene_operand_sets(const fp4_scene *scene) {
    static const int weight_only[] = {2, 1, 0}, plain[] = {1, 2, 3, 0},
                     gated[] = {1, 6, 7, 2, 4, 0};
    if (!scene->suspects[0].matrix.data)
        return weight_only;
    return scene->operands == 3 ? gated : plain;
}

int fp4_scene_witnesses(const fp4_scene *scene, int most, int64_t *indices) {
    int64_t total = scene->wrong ? scene->wrong : scene->differing, wanted = fp4_min(total, most);
    int count = 0;
    for (int64_t i = 0, seen = 0; count < wanted; i++)
        if ((scene->wrong ? fp4_scene_is_wrong(scene, i) : fp4_scene_differs(scene, i)) &&
            seen++ == count * (total - 1) / fp4_max(wanted - 1, 1))
            indices[count++] = i;
    return count;
}

int fp4_sides_with(double got, double predicted, double exact) {
    return fp4_same_value(got, predicted) || 8 * fabs(got - predicted) < fabs(got - exact);
}

/* One row of an operand under the fault. */
typedef struct line {
    float *values;
    double step; /* a power of two that divides them all */
    double factor;
    int known;
} line;

typedef struct replay {
    const fp4_scene *scene;
    const fp4_fault *fault;
    int64_t length; /* of a line */
} replay;

static replay begin(const fp4_scene *scene, const fp4_fault *fault) {
    return (replay){scene, fault, fp4_faulty_length(fault, scene->k)};
}

/* The values go to `room`, and the line after it is used as scratch. */
static line read_line(const replay *run, int operand, int64_t row, float *room) {
    static const fp4_fault none = {0};
    const fp4_fault *fault = run->fault->operands & 1 << operand ? run->fault : &none;
    const fp4_suspect *suspect = &run->scene->suspects[operand];
    line read = {room, INFINITY, fp4_faulty_factor(suspect, fault, row),
                 fp4_faulty_values(suspect, fault, row, (uint8_t *)(room + run->length), room)};
    for (int64_t i = 0; read.known && i < run->length; i++)
        read.step = fp4_common_step(&(double){room[i]}, 1, read.step);
    return read;
}

/* A value, and the range that an honest kernel may give in its place. */
typedef struct uncertain {
    double value;
    fp4_range range;
} uncertain;

static uncertain dot(const line *a, const line *b, int64_t first, int64_t end, double factor,
                     double bias) {
    fp4_summary summary =
        fp4_summarize(a->values + first, b->values + first, end - first, a->step * b->step);
    fp4_estimate sum = fp4_honest_output(summary, factor, bias);
    return (uncertain){sum.value, fp4_range_around(sum)};
}

/* An f32 operation that may round. */
static uncertain blurred(uncertain x) {
    if (isfinite(x.range.low) && isfinite(x.range.high) &&
        (x.range.low != x.range.high || (fabs(x.value) < 0x1p127 && (float)x.value != x.value)))
        x.range = (fp4_range){x.range.low - fabs(x.range.low) * 0x1p-22,
                              x.range.high + fabs(x.range.high) * 0x1p-22};
    return x;
}

static uncertain times(uncertain x, double factor) {
    if (factor == 1)
        return x;
    return blurred(
        (uncertain){x.value * factor, fp4_ordered(x.range.low * factor, x.range.high * factor)});
}

static uncertain plus(uncertain x, double offset) {
    if (offset == 0)
        return x;
    double slack = isfinite(x.value) ? fabs(x.value) * 0x1p-22 : 0; /* as in a separate multiply */
    return blurred((uncertain){x.value + offset,
                               {x.range.low + offset - slack, x.range.high + offset + slack}});
}

static uncertain narrowed(uncertain x, fp4_dtype type) {
    return (uncertain){
        fp4_round_and_move(type, x.value, 0),
        {fp4_round_and_move(type, x.range.low, 0), fp4_round_and_move(type, x.range.high, 0)}};
}

static uncertain narrowed_sum(const replay *run, const line *a, const line *b, double factor) {
    const fp4_fault *fault = run->fault;
    int64_t k = run->scene->k;
    int early = fault->number & FP4_NARROWS_AFTER_FACTOR;
    uncertain total = {0, {0, 0}};
    for (int64_t first = 0; first < k; first += fault->end) {
        uncertain part = dot(a, b, first, fp4_min(first + fault->end, k), early ? factor : 1, 0);
        if (fault->number & FP4_NARROWS_PARTS)
            part = narrowed(part, fault->type);
        total = blurred(
            (uncertain){total.value + part.value,
                        {total.range.low + part.range.low, total.range.high + part.range.high}});
        if (fault->number & FP4_NARROWS_TOTAL)
            total = narrowed(total, fault->type);
    }
    return times(total, early ? 1 : factor);
}

/* `fitted` is the output's entry in the fault's table, if that has one. */
static uncertain sum_of(const replay *run, const line *a, const line *b, double bias,
                        double fitted) {
    const fp4_fault *fault = run->fault;
    double factor = a->factor * b->factor;
    switch (fault->kind) {
    case FP4_NARROWED:
        return plus(narrowed_sum(run, a, b, factor), bias);
    case FP4_FACTOR_NARROWED:
        factor = fp4_round_and_move(fault->type, factor, 0);
        break;
    case FP4_BIAS_REPEATED:
    case FP4_BIAS_SCALED:
        bias *= fault->kind == FP4_BIAS_SCALED ? factor : fault->number;
        break;
    case FP4_FACTORS:
        factor *= fault->number & FP4_FIT_AFTER_BIAS ? 1 : fitted;
        break;
    default:
        break;
    }
    return dot(a, b, 0, run->length, factor, bias);
}

static uncertain output_of(const replay *run, const line *a, const line *b, int64_t row,
                           int64_t col) {
    const fp4_fault *fault = run->fault;
    int has_lines = fault->kind == FP4_FACTORS || fault->kind == FP4_OFFSETS;
    double fitted = has_lines ? fault->table[fault->number & FP4_FIT_BY_ROW ? row : col] : 0;
    uncertain x = sum_of(run, a, &b[0], fp4_dense_bias(run->scene->dense, col), fitted);
    if (run->scene->operands == 3) {
        uncertain y = sum_of(run, a, &b[1], 0, fitted);
        uncertain gate = fault->kind == FP4_GATE_SWAPPED ? y : x,
                  up = fault->kind == FP4_GATE_SWAPPED ? x : y;
        x = (uncertain){fp4_silu(gate.value) * up.value, fp4_honest_gate(gate.range, up.range)};
    }
    if (fault->kind == FP4_FACTORS && fault->number & FP4_FIT_AFTER_BIAS)
        return times(x, fitted);
    return fault->kind == FP4_OFFSETS ? plus(x, fitted) : x;
}

static float stored(const replay *run, double value) {
    float nearest = fp4_round_and_move(run->scene->type, value, 0);
    if (run->fault->kind == FP4_TRUNCATED && fabsf(nearest) > fabs(value))
        return fp4_round_and_move(run->scene->type, value, value < 0 ? 1 : -1);
    return nearest;
}

/* Where the kernel stores output (row, col). */
static int64_t place_of(const replay *run, int64_t row, int64_t col) {
    return run->fault->kind == FP4_C_TRANSPOSED ? col * run->scene->m + row
                                                : row * run->scene->n + col;
}

static void weigh(const replay *run, const line *a, const line *b, int64_t row, int64_t col,
                  fp4_tally *tally) {
    const fp4_scene *scene = run->scene;
    if (!a->known || !b[0].known || !b[scene->operands == 3].known)
        return;
    uncertain output = output_of(run, a, b, row, col);
    float predicted = stored(run, output.value);
    fp4_interval bound = {stored(run, output.range.low), stored(run, output.range.high)};
    int64_t index = place_of(run, row, col);
    float got = fp4_scene_got(scene, index);
    float exact = fp4_load(scene->type, scene->exact, index);
    int changed = !fp4_same_value(predicted, exact);
    tally->replayed++;
    tally->equal += fp4_same_value(got, predicted);
    tally->outside += !fp4_same_value(got, predicted) && !fp4_interval_holds(bound, got);
    tally->changed += changed;
    tally->backed += changed && fp4_sides_with(got, predicted, exact);
}

static void read_b(const replay *run, int64_t col, float *room, line *b) {
    for (int i = 1; i < run->scene->operands; i++)
        b[i - 1] = read_line(run, i, col, room + (i - 1) * run->length);
}

static fp4_status no_memory(fp4_error *error) {
    return fp4_fail(error, FP4_NO_MEMORY, "no memory to replay a fault");
}

fp4_status fp4_replay_some(const fp4_scene *scene, const fp4_fault *fault, const int64_t *indices,
                           int count, fp4_tally *tally, fp4_error *error) {
    replay run = begin(scene, fault);
    float *room = calloc((size_t)run.length, 4 * sizeof *room);
    if (!room)
        return no_memory(error);
    *tally = (fp4_tally){0};
    for (int i = 0; i < count && !tally->outside; i++) {
        int64_t at = indices[i];
        int transposed = fault->kind == FP4_C_TRANSPOSED;
        int64_t row = transposed ? at % scene->m : at / scene->n;
        int64_t col = transposed ? at / scene->m : at % scene->n;
        line a = read_line(&run, 0, row, room), b[2] = {{0}};
        read_b(&run, col, room + run.length, b);
        weigh(&run, &a, b, row, col, tally);
    }
    free(room);
    return FP4_OK;
}

typedef struct sweep {
    replay run;
    line *a;
    float *rooms;       /* three lines for each worker */
    fp4_tally *tallies; /* one for each worker */
    int64_t strides[2]; /* among outputs that equal the exact one, and among the others */
    atomic_int refuted;
} sweep;

static void replay_columns(void *context, int64_t first, int64_t end, int worker) {
    sweep *job = context;
    const fp4_scene *scene = job->run.scene;
    fp4_tally *tally = &job->tallies[worker];
    for (int64_t col = first; col < end && !atomic_load(&job->refuted); col++) {
        line b[2] = {{0}};
        for (int64_t row = 0; row < scene->m; row++) {
            int64_t index = place_of(&job->run, row, col);
            if ((row + col) % job->strides[fp4_scene_differs(scene, index)] != 0)
                continue;
            if (!b[0].values)
                read_b(&job->run, col, job->rooms + worker * 3 * job->run.length, b);
            weigh(&job->run, &job->a[row], b, row, col, tally);
        }
        if (tally->outside)
            atomic_store(&job->refuted, 1);
    }
}

static void run_sweep(sweep *job, float *a_values, fp4_tally *tally) {
    const fp4_scene *scene = job->run.scene;
    for (int64_t row = 0; row < scene->m; row++)
        job->a[row] = read_line(&job->run, 0, row, a_values + row * job->run.length);
    fp4_parallel_for(scene->n, 8, scene->threads, replay_columns, job);
    *tally = (fp4_tally){0};
    for (const fp4_tally *part = job->tallies; part < job->tallies + scene->threads; part++) {
        tally->replayed += part->replayed;
        tally->equal += part->equal;
        tally->outside += part->outside;
        tally->changed += part->changed;
        tally->backed += part->backed;
    }
}

fp4_status fp4_replay_all(const fp4_scene *scene, const fp4_fault *fault, int64_t budget,
                          fp4_tally *tally, fp4_error *error) {
    int64_t outputs = fp4_max(budget / (scene->k * (scene->operands - 1)), 1);
    int64_t length = fp4_faulty_length(fault, scene->k);
    sweep job = {.run = begin(scene, fault),
                 .a = calloc((size_t)scene->m, sizeof(line)),
                 .rooms = calloc((size_t)length, (size_t)scene->threads * 3 * sizeof(float)),
                 .tallies = calloc((size_t)scene->threads, sizeof(fp4_tally)),
                 .strides = {fp4_divide_up(scene->m * scene->n, outputs),
                             fp4_divide_up(scene->differing, outputs)}};
    float *a_values = calloc((size_t)((scene->m + 1) * length), sizeof(float));
    fp4_status status = job.a && job.rooms && job.tallies && a_values ? FP4_OK : no_memory(error);
    if (status == FP4_OK)
        run_sweep(&job, a_values, tally);
    free(job.a);
    free(job.rooms);
    free(job.tallies);
    free(a_values);
    return status;
}
