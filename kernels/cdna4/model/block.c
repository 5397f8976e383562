/* Running a block: its lanes, their barriers and collectives, and the conversions. */
#include "kernels/cdna4/model/block.h"

#include <math.h>

#include "kernels/cdna4/model/matrix.h"
#include "reference/rounding.h"
#include "support/line.h"
#include "support/sizes.h"

static fp4_line whereabouts(const fp4_wave_thread *thread) {
    static const char *const names[] = {"barrier", "cross-lane operation", "ballot"};
    const fp4_wave_op *op = thread->waits_at;
    fp4_line place = {"has returned"};
    if (op)
        place = fp4_linef("is at the %s at %s:%d",
                          op->opcode <= FP4_WAVE_BALLOT ? names[op->opcode] : "matrix instruction",
                          fp4_site_file(op->site), op->site.line);
    return place;
}

static void blame_divergence(const fp4_wave_thread *thread, const fp4_wave_thread *other) {
    fp4_line what = fp4_linef("diverges: it %s, but thread %d %s", whereabouts(thread).text,
                              other->lane.index, whereabouts(other).text);
    fp4_lane_blame(&thread->lane, NULL, what.text);
}

static int is_same_place(const fp4_wave_op *one, const fp4_wave_op *other) {
    return one->opcode == other->opcode && fp4_same_site(one->site, other->site);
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
        fp4_lane_stop(&wave->lane, NULL, "%s, in a wavefront of only %d lanes",
                      whereabouts(wave).text, count);
    }
}

static void meet(fp4_lane *lane, fp4_wave_op *op) {
    fp4_wave_thread *self = (fp4_wave_thread *)lane;
    fp4_wave_block *block = (fp4_wave_block *)lane->owner;
    int wave = lane->index / FP4_WAVE_LANES, first = wave * FP4_WAVE_LANES;
    int lanes = (int)fp4_min(FP4_WAVE_LANES, block->core.thread_count - first);
    fp4_wave_meeting *meeting = &block->waves[wave];
    self->waits_at = op;
    if (op->opcode == FP4_WAVE_SETTLE) {
        fp4_scheduler_wait(block->core.scheduler, &self->settlements);
        return;
    }
    if (meeting->arrived++ == 0)
        meeting->first = self;
    if (!is_same_place(op, meeting->first->waits_at)) {
        blame_divergence(self, meeting->first);
        fp4_scheduler_stop(block->core.scheduler);
    }
    meeting->arrived %= lanes;

    if (op->opcode == FP4_WAVE_BARRIER) {
        block->at_barrier = (block->at_barrier + 1) % block->core.thread_count;
        if (block->at_barrier)
            fp4_scheduler_wait(block->core.scheduler, &block->period);
        else
            block->period++;
    } else if (meeting->arrived) {
        fp4_scheduler_wait(block->core.scheduler, &meeting->count);
    } else {
        execute(block->threads + first, lanes);
        meeting->count++;
    }
    self->waits_at = NULL;
}

/* The conversions use only a scale's exponent. */
static double power_of_scale(fp4_lane *lane, float scale, fp4_site site) {
    int exponent = (int)(fp4_float_bits(scale) >> 23 & 255);
    if (exponent == 0 || exponent == 255)
        fp4_lane_stop(lane, NULL,
                      "converts with the scale exponent %d at %s:%d, whose result is unconfirmed",
                      exponent, fp4_site_file(site), site.line);
    return fp4_power_of_two(exponent - 127);
}

static void to_fp4(fp4_lane *lane, const float *pair, float scale, unsigned *codes, fp4_site site) {
    double power = power_of_scale(lane, scale, site);
    if (isnan(pair[0]) || isnan(pair[1]))
        fp4_lane_stop(lane, NULL, "converts NaN at %s:%d, whose result is unconfirmed",
                      fp4_site_file(site), site.line);
    *codes = fp4_encode(FP4_E2M1_ENCODING, pair[0] / power) |
             fp4_encode(FP4_E2M1_ENCODING, pair[1] / power) << 4;
}

static void from_fp4(fp4_lane *lane, uint8_t codes, float scale, float *pair, fp4_site site) {
    float power = (float)power_of_scale(lane, scale, site);
    pair[0] = fp4_e2m1_value(codes & 15) * power;
    pair[1] = fp4_e2m1_value(codes >> 4) * power;
}

static void refuse(fp4_lane *lane, const void *code, const char *deed) {
    fp4_lane_stop(lane, code, "%s", deed);
}

static const fp4_wave_services services = {meet, to_fp4, from_fp4, fp4_f16_round, refuse};

static void run_thread(void *context, int index) {
    fp4_wave_block *block = context;
    block->core.launch->entry(&block->threads[index].lane, block->core.launch->parameters.start);
}

static void place_threads(fp4_wave_block *block, int64_t index) {
    for (int i = 0; i < block->core.thread_count; i++) {
        block->threads[i] = (fp4_wave_thread){.lane = {.access = fp4_wave_check_access,
                                                       .services = &services,
                                                       .shared = block->dynamic_lds}};
        fp4_lane_place(&block->threads[i].lane, &block->core, index, i);
    }
}

static int is_settling(const fp4_wave_thread *thread) {
    return thread->waits_at && thread->waits_at->opcode == FP4_WAVE_SETTLE;
}

/* Once no lane can move, those that settle have waited for all that could join them. Only those at
 * the earliest line go on, since they may yet reach the others. */
static int release_settled(fp4_wave_thread *wave, int lanes) {
    const fp4_wave_op *first = NULL;
    for (const fp4_wave_thread *one = wave; one < wave + lanes; one++)
        if (is_settling(one) && (!first || one->waits_at->site.line < first->site.line))
            first = one->waits_at;
    for (fp4_wave_thread *one = wave; first && one < wave + lanes; one++) {
        if (!is_settling(one) || !is_same_place(one->waits_at, first))
            continue;
        one->waits_at->result = first->value;
        one->waits_at = NULL;
        one->settlements++;
    }
    return first != NULL;
}

static int release_in_each_wave(fp4_wave_block *block) {
    int count = 0, threads = block->core.thread_count;
    for (int i = 0; i < threads; i += FP4_WAVE_LANES)
        count += release_settled(block->threads + i, (int)fp4_min(FP4_WAVE_LANES, threads - i));
    return count;
}

/* Lanes that went different ways are caught as they arrive, so here some have returned: from a
 * wavefront that waits for them, or else from the block. */
static void explain_standstill(const fp4_wave_block *block) {
    const fp4_wave_thread *waiting = NULL, *returned = NULL;
    for (int i = 0; i < block->core.thread_count; i++) {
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

void fp4_wave_run_block(fp4_model_block *core, int64_t index, uint64_t order) {
    fp4_wave_block *block = (fp4_wave_block *)core;
    fp4_schedule schedule = {run_thread, block, core->thread_count, FP4_WAVE_LANES, order};
    core->fault.status = fp4_scheduler_start(core->scheduler, &schedule, &core->fault.what);
    if (core->fault.status != FP4_OK)
        return;
    place_threads(block, index);
    memset(block->waves, 0, sizeof block->waves);
    block->module = (fp4_module){0};
    block->at_barrier = 0;
    block->first_period = ++block->period;
    block->static_lds.count = 0;
    block->lds_bytes = core->launch->shared_bytes;
    fp4_run_end end;
    do
        end = fp4_scheduler_run(core->scheduler);
    while (end == FP4_RUN_STUCK && release_in_each_wave(block));
    if (end == FP4_RUN_STUCK)
        explain_standstill(block);
}
