#include "reference/diagnose/replay.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "reference/parallel.h"
#include "reference/ranges.h"

static int same_value(double a, double b) {
    return a == b || (isnan(a) && isnan(b));
}

int fp4_scene_differs(const fp4_scene *scene, int64_t index) {
    return !same_value(fp4_scene_got(scene, index),
                       fp4_load(scene->product->out_type, scene->exact, index));
}

int fp4_scene_is_wrong(const fp4_scene *scene, int64_t index) {
    return !fp4_interval_holds(scene->bounds[index], fp4_scene_got(scene, index));
}

int fp4_sides_with(double got, double predicted, double exact) {
    return same_value(got, predicted) || 8 * fabs(got - predicted) < fabs(got - exact);
}

/* One row of an operand under the fault. */
typedef struct line {
    float *values;
    double step; /* a power of two that divides them all */
    int known;
} line;

typedef struct replay {
    const fp4_scene *scene;
    const fp4_fault *fault;
    double factors[2];
} replay;

static const fp4_fault *fault_in(const fp4_fault *fault, int operand) {
    static const fp4_fault none = {0};
    return fault->operands & 1 << operand ? fault : &none;
}

static replay begin(const fp4_scene *scene, const fp4_fault *fault) {
    replay run = {scene, fault, {0, 0}};
    for (int i = 1; i < scene->operands; i++)
        run.factors[i - 1] = fp4_faulty_factor(&scene->suspects[0], fault_in(fault, 0)) *
                             fp4_faulty_factor(&scene->suspects[i], fault_in(fault, i));
    return run;
}

/* The values go to `room`, and the line after it is used as scratch. */
static line read_line(const replay *run, int operand, int64_t row, float *room) {
    int64_t k = run->scene->k;
    line read = {room, INFINITY, 0};
    read.known = fp4_faulty_values(&run->scene->suspects[operand], fault_in(run->fault, operand),
                                   row, (uint8_t *)(room + k), room);
    for (int64_t i = 0; read.known && i < k; i++) {
        double step = room[i] != 0 && isfinite(room[i]) ? fp4_lowest_bit(fabsf(room[i])) : INFINITY;
        read.step = step < read.step ? step : read.step;
    }
    return read;
}

/* A value, and the range that f32 sums in any order may give in its place. */
typedef struct uncertain {
    double value;
    fp4_range range;
} uncertain;

static uncertain dot(const line *a, const line *b, int64_t first, int64_t end) {
    enum { LANES = 4 };
    double sums[LANES] = {0};
    double masses[LANES] = {0};
    for (int64_t k = first; k < end; k += LANES) {
        for (int lane = 0; lane < LANES; lane++) {
            double product = (double)a->values[k + lane] * b->values[k + lane];
            sums[lane] += product;
            masses[lane] += fabs(product);
        }
    }
    double sum = sums[0] + sums[1] + sums[2] + sums[3];
    double mass = masses[0] + masses[1] + masses[2] + masses[3];
    double error = isfinite(sum) ? fp4_f32_error(end - first, mass, a->step * b->step) : 0;
    return (uncertain){sum, {sum - error, sum + error}};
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

static uncertain narrowed(uncertain x, fp4_dtype type) {
    return (uncertain){
        fp4_round_and_move(type, x.value, 0),
        {fp4_round_and_move(type, x.range.low, 0), fp4_round_and_move(type, x.range.high, 0)}};
}

static uncertain sum_of(const replay *run, const line *a, const line *b, double factor) {
    const fp4_fault *fault = run->fault;
    int64_t k = run->scene->k;
    if (fault->kind != FP4_NARROWED)
        return times(dot(a, b, 0, k), factor);
    int early = fault->number & FP4_NARROWS_AFTER_FACTOR;
    uncertain total = {0, {0, 0}};
    for (int64_t first = 0; first < k; first += fault->end) {
        uncertain part =
            times(dot(a, b, first, fp4_min(first + fault->end, k)), early ? factor : 1);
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

static uncertain output_of(const replay *run, const line *a, const line *b) {
    uncertain x = sum_of(run, a, &b[0], run->factors[0]);
    if (!run->scene->product->gated)
        return x;
    uncertain y = sum_of(run, a, &b[1], run->factors[1]);
    if (run->fault->kind == FP4_GATE_SWAPPED) {
        uncertain first = x;
        x = y;
        y = first;
    }
    return blurred((uncertain){fp4_silu(x.value) * y.value, fp4_gate_range(x.range, y.range)});
}

/* Where the kernel stores output (row, col). */
static int64_t place_of(const replay *run, int64_t row, int64_t col) {
    return run->fault->kind == FP4_C_TRANSPOSED ? col * run->scene->m + row
                                                : row * run->scene->n + col;
}

static void weigh(const replay *run, const line *a, const line *b, int64_t index,
                  fp4_tally *tally) {
    const fp4_scene *scene = run->scene;
    fp4_dtype type = scene->product->out_type;
    int gated = scene->product->gated != 0;
    if (!a->known || !b[0].known || !b[gated].known)
        return;
    uncertain output = output_of(run, a, b);
    float predicted = fp4_round_and_move(type, output.value, 0);
    fp4_interval bound = {fp4_round_and_move(type, output.range.low, -gated),
                          fp4_round_and_move(type, output.range.high, gated)};
    float got = fp4_scene_got(scene, index);
    float exact = fp4_load(type, scene->exact, index);
    int changed = !same_value(predicted, exact);
    tally->replayed++;
    tally->equal += same_value(got, predicted);
    tally->outside += !same_value(got, predicted) && !fp4_interval_holds(bound, got);
    tally->changed += changed;
    tally->backed += changed && fp4_sides_with(got, predicted, exact);
}

static void read_b(const replay *run, int64_t col, float *room, line *b) {
    for (int i = 1; i < run->scene->operands; i++)
        b[i - 1] = read_line(run, i, col, room + (i - 1) * run->scene->k);
}

static fp4_status no_memory(fp4_error *error) {
    return fp4_fail(error, FP4_NO_MEMORY, "no memory to replay a fault");
}

fp4_status fp4_replay_some(const fp4_scene *scene, const fp4_fault *fault, const int64_t *indices,
                           int count, fp4_tally *tally, fp4_error *error) {
    replay run = begin(scene, fault);
    float *room = calloc((size_t)scene->k, 4 * sizeof *room);
    if (!room)
        return no_memory(error);
    *tally = (fp4_tally){0};
    for (int i = 0; i < count && !tally->outside; i++) {
        int64_t at = indices[i];
        int transposed = fault->kind == FP4_C_TRANSPOSED;
        line a = read_line(&run, 0, transposed ? at % scene->m : at / scene->n, room);
        line b[2] = {{0}};
        read_b(&run, transposed ? at / scene->m : at % scene->n, room + scene->k, b);
        weigh(&run, &a, b, at, tally);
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
                read_b(&job->run, col, job->rooms + worker * 3 * scene->k, b);
            weigh(&job->run, &job->a[row], b, index, tally);
        }
        if (tally->outside)
            atomic_store(&job->refuted, 1);
    }
}

static void run_sweep(sweep *job, float *a_values, fp4_tally *tally) {
    const fp4_scene *scene = job->run.scene;
    for (int64_t row = 0; row < scene->m; row++)
        job->a[row] = read_line(&job->run, 0, row, a_values + row * scene->k);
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
    sweep job = {.run = begin(scene, fault),
                 .a = calloc((size_t)scene->m, sizeof(line)),
                 .rooms = calloc((size_t)scene->k, (size_t)scene->threads * 3 * sizeof(float)),
                 .tallies = calloc((size_t)scene->threads, sizeof(fp4_tally)),
                 .strides = {fp4_divide_up(scene->m * scene->n, outputs),
                             fp4_divide_up(scene->differing, outputs)}};
    float *a_values = calloc((size_t)((scene->m + 1) * scene->k), sizeof(float));
    fp4_status status = job.a && job.rooms && job.tallies && a_values ? FP4_OK : no_memory(error);
    if (status == FP4_OK)
        run_sweep(&job, a_values, tally);
    free(job.a);
    free(job.rooms);
    free(job.tallies);
    free(a_values);
    return status;
}
