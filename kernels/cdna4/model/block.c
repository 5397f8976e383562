/* Running a block: its lanes, their barriers and collectives, and the conversions. */
#include "kernels/cdna4/model/block.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#include "kernels/cdna4/model/matrix.h"
#include "reference/rounding.h"
#include "reference/sizes.h"

static void blame(const fp4_wave_thread *thread, const void *code, const char *what) {
    const fp4_wave_lane *lane = &thread->lane;
    fp4_wave_fault *fault = &thread->block->fault;
    fault->code = code;
    fault->status = fp4_fail(&fault->what, FP4_INVALID, "thread %d of block (%u, %u, %u) %s",
                             lane->index, lane->block[0], lane->block[1], lane->block[2], what);
}

void fp4_wave_stop(fp4_wave_lane *lane, const void *code, const char *format, ...) {
    const fp4_wave_thread *thread = (fp4_wave_thread *)lane;
    fp4_error what;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(what.text, sizeof what.text, format, arguments);
    va_end(arguments);
    blame(thread, code, what.text);
    fp4_scheduler_stop(thread->block->scheduler);
}

static const char *file_name(fp4_wave_site site) {
    const char *slash = strrchr(site.file, '/');
    return slash ? slash + 1 : site.file;
}

static fp4_error whereabouts(const fp4_wave_thread *thread) {
    static const char *const names[] = {"barrier", "cross-lane operation", "ballot"};
    const fp4_wave_op *op = thread->waits_at;
    fp4_error place = {"has returned"};
    if (op)
        fp4_fail(&place, FP4_OK, "is at the %s at %s:%d",
                 op->opcode <= FP4_WAVE_BALLOT ? names[op->opcode] : "matrix instruction",
                 file_name(op->site), op->site.line);
    return place;
}

static void blame_divergence(const fp4_wave_thread *thread, const fp4_wave_thread *other) {
    fp4_error what;
    fp4_fail(&what, FP4_OK, "diverges: it %s, but thread %d %s", whereabouts(thread).text,
             other->lane.index, whereabouts(other).text);
    blame(thread, NULL, what.text);
}

static int is_same_place(const fp4_wave_op *one, const fp4_wave_op *other) {
    return one->opcode == other->opcode && one->site.line == other->site.line &&
           (one->site.file == other->site.file || strcmp(one->site.file, other->site.file) == 0);
}

/* The last lane to arrive does the work of all. */
static void execute(fp4_wave_thread *wave, int count) {
    fp4_wave_op *ops[FP4_WAVE_LANES];
    const fp4_wave_op *first = wave->waits_at;
    uint64_t votes = 0;
    for (int i = 0; i < count; i++) {
        ops[i] = wave[i].waits_at;
        votes |= (uint64_t)(ops[i]->value != 0) << i;
    }
    if (first->opcode <= FP4_WAVE_BALLOT) {
        for (int i = 0; i < count; i++) {
            int source = ops[i]->source & (FP4_WAVE_LANES - 1);
            uint64_t taken = source < count ? ops[source]->value : 0;
            ops[i]->result = first->opcode == FP4_WAVE_BALLOT ? votes : taken;
        }
    } else if (count == FP4_WAVE_LANES) {
        fp4_wave_multiply(ops);
    } else {
        fp4_wave_stop(&wave->lane, NULL, "%s, in a wavefront of only %d lanes",
                      whereabouts(wave).text, count);
    }
}

static void meet(fp4_wave_lane *lane, fp4_wave_op *op) {
    fp4_wave_thread *self = (fp4_wave_thread *)lane;
    fp4_wave_block *block = self->block;
    int wave = lane->index / FP4_WAVE_LANES, first = wave * FP4_WAVE_LANES;
    int lanes = (int)fp4_min(FP4_WAVE_LANES, block->thread_count - first);
    fp4_wave_meeting *meeting = &block->waves[wave];
    self->waits_at = op;
    if (meeting->arrived++ == 0)
        meeting->first = self;
    if (!is_same_place(op, meeting->first->waits_at)) {
        blame_divergence(self, meeting->first);
        fp4_scheduler_stop(block->scheduler);
    }
    meeting->arrived %= lanes;

    if (op->opcode == FP4_WAVE_BARRIER) {
        block->at_barrier = (block->at_barrier + 1) % block->thread_count;
        if (block->at_barrier)
            fp4_scheduler_wait(block->scheduler, &block->period);
        else
            block->period++;
    } else if (meeting->arrived) {
        fp4_scheduler_wait(block->scheduler, &meeting->count);
    } else {
        execute(block->threads + first, lanes);
        meeting->count++;
    }
    self->waits_at = NULL;
}

/* The conversions use only a scale's exponent. */
static double power_of_scale(fp4_wave_lane *lane, float scale, fp4_wave_site site) {
    int exponent = (int)(fp4_float_bits(scale) >> 23 & 255);
    if (exponent == 0 || exponent == 255)
        fp4_wave_stop(lane, NULL,
                      "converts with the scale exponent %d at %s:%d, whose result is unconfirmed",
                      exponent, file_name(site), site.line);
    return fp4_power_of_two(exponent - 127);
}

static void to_fp4(fp4_wave_lane *lane, const float *pair, float scale, unsigned *codes,
                   fp4_wave_site site) {
    double power = power_of_scale(lane, scale, site);
    if (isnan(pair[0]) || isnan(pair[1]))
        fp4_wave_stop(lane, NULL, "converts NaN at %s:%d, whose result is unconfirmed",
                      file_name(site), site.line);
    *codes = fp4_encode(FP4_E2M1_ENCODING, pair[0] / power) |
             fp4_encode(FP4_E2M1_ENCODING, pair[1] / power) << 4;
}

static void from_fp4(fp4_wave_lane *lane, uint8_t codes, float scale, float *pair,
                     fp4_wave_site site) {
    float power = (float)power_of_scale(lane, scale, site);
    pair[0] = fp4_e2m1_value(codes & 15) * power;
    pair[1] = fp4_e2m1_value(codes >> 4) * power;
}

static const fp4_wave_services services = {fp4_wave_check_access, meet, to_fp4, from_fp4,
                                           fp4_f16_round};

static void spread(int64_t index, const unsigned *sizes, unsigned *place) {
    for (int i = 0; i < 3; index /= sizes[i++])
        place[i] = (unsigned)(index % sizes[i]);
}

static void run_thread(void *context, int index) {
    fp4_wave_block *block = context;
    block->launch->entry(&block->threads[index].lane, block->launch->parameters.start);
}

static void place_threads(fp4_wave_block *block, int64_t index) {
    fp4_wave_lane lane = {.services = &services, .dynamic_lds = block->dynamic_lds};
    memcpy(lane.grid, block->launch->grid, sizeof lane.grid);
    memcpy(lane.block_size, block->launch->block_size, sizeof lane.block_size);
    spread(index, lane.grid, lane.block);
    for (; lane.index < block->thread_count; lane.index++) {
        spread(lane.index, lane.block_size, lane.thread);
        lane.stack = fp4_scheduler_stack(block->scheduler, lane.index);
        block->threads[lane.index] = (fp4_wave_thread){lane, block, NULL};
    }
}

/* Lanes that went different ways are caught as they arrive, so here some have returned: from a
 * wavefront that waits for them, or else from the block. */
static void explain_standstill(const fp4_wave_block *block) {
    const fp4_wave_thread *waiting = NULL, *returned = NULL;
    for (int i = 0; i < block->thread_count; i++) {
        const fp4_wave_thread *thread = &block->threads[i];
        const fp4_wave_meeting *meeting = &block->waves[i / FP4_WAVE_LANES];
        if (!thread->waits_at && meeting->arrived) {
            blame_divergence(meeting->first, thread);
            return;
        }
        waiting = !waiting && thread->waits_at ? thread : waiting;
        returned = !returned && !thread->waits_at ? thread : returned;
    }
    blame_divergence(waiting ? waiting : block->threads, returned ? returned : block->threads);
}

void fp4_wave_run_block(fp4_wave_block *block, int64_t index, uint64_t order) {
    const unsigned *size = block->launch->block_size;
    block->thread_count = (int)(size[0] * size[1] * size[2]);
    fp4_schedule schedule = {run_thread, block, block->thread_count, FP4_WAVE_LANES, order};
    block->fault.status = fp4_scheduler_start(block->scheduler, &schedule, &block->fault.what);
    if (block->fault.status != FP4_OK)
        return;
    place_threads(block, index);
    memset(block->waves, 0, sizeof block->waves);
    block->module = (fp4_module){0};
    block->at_barrier = 0;
    block->first_period = ++block->period;
    if (fp4_scheduler_run(block->scheduler) == FP4_RUN_STUCK)
        explain_standstill(block);
}
