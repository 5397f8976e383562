/* Judging each access of a kernel: its bounds, and in LDS, who wrote the bytes and when. */
#include <inttypes.h>

#include "kernels/cdna4/model/block.h"

typedef struct touch {
    fp4_lane *lane;
    uintptr_t address, bytes;
    fp4_access access;
    const void *code;
} touch;

static const char *verb(const touch *one) {
    if (one->access == FP4_UPDATES)
        return "updates";
    return one->access == FP4_READS ? "reads" : "writes";
}

static int lies_in(const touch *one, uintptr_t start, uintptr_t bytes) {
    return one->address - start < bytes && one->bytes <= bytes - (one->address - start);
}

static void stop_at_race(const touch *one, unsigned others, const char *deed) {
    fp4_lane_stop(one->lane, one->code, "%s LDS that wavefront %d %s, with no barrier between",
                  verb(one), __builtin_ctz(others), deed);
}

static void check_lds(const fp4_wave_block *block, const touch *one, fp4_lds_history *history) {
    unsigned self = 1U << one->lane->index / FP4_WAVE_LANES;
    int is_atomic = one->access == FP4_UPDATES;
    for (fp4_lds_history *byte = history; byte < history + one->bytes; byte++) {
        unsigned writers = byte->write_period == block->period ? byte->writers : 0;
        unsigned readers = byte->read_period == block->period ? byte->readers : 0;
        if (one->access != FP4_WRITES && byte->write_period < block->first_period)
            fp4_lane_stop(one->lane, one->code, "%s LDS that nothing wrote", verb(one));
        if (writers & ~self && !(is_atomic && byte->was_atomic))
            stop_at_race(one, writers & ~self, "wrote");
        if (one->access == FP4_READS) {
            byte->read_period = block->period;
            byte->readers = (uint16_t)(readers | self);
            continue;
        }
        if (readers & ~self)
            stop_at_race(one, readers & ~self, "read");
        byte->write_period = block->period;
        byte->writers = (uint16_t)(writers | self);
        byte->was_atomic = is_atomic && (!writers || byte->was_atomic);
    }
}

static void stop_out_of_bounds(const fp4_wave_block *block, const touch *one) {
    uintptr_t in_lds = one->address - (uintptr_t)block->dynamic_lds;
    if (in_lds < FP4_WAVE_LDS_BYTES)
        fp4_lane_stop(one->lane, one->code,
                      "%s out of bounds: byte %" PRIuPTR " of %" PRId64 " in dynamic LDS",
                      verb(one), in_lds, block->core.launch->shared_bytes);
    fp4_lane_stop(one->lane, one->code, "%s %" PRIuPTR " bytes out of bounds", verb(one),
                  one->bytes);
}

void fp4_wave_check_access(fp4_lane *lane, uintptr_t address, uintptr_t bytes, fp4_access access,
                           const void *code) {
    fp4_wave_block *block = (fp4_wave_block *)lane->owner;
    const fp4_module *module = &block->module;
    touch one = {lane, address, bytes, access, code};
    if (access == FP4_READS && fp4_span_holds(block->core.launch->parameters, address, bytes))
        return;
    uintptr_t lds = (uintptr_t)block->dynamic_lds;
    if (lies_in(&one, lds, (uintptr_t)block->core.launch->shared_bytes)) {
        check_lds(block, &one, block->dynamic_history + (address - lds));
        return;
    }
    if (fp4_is_allocated(&block->core, address, bytes))
        return;
    if (!module->path) /* most blocks never need it */
        block->module = fp4_module_of(code);
    if (lies_in(&one, module->locals, module->locals_bytes)) {
        if (!lies_in(&one, module->locals, FP4_WAVE_LDS_BYTES))
            fp4_lane_stop(lane, code, "%s static LDS beyond the 160 KiB that a block has",
                          verb(&one));
        else
            check_lds(block, &one, block->static_history + (address - module->locals));
    } else if (!lies_in(&one, module->start, module->bytes)) {
        stop_out_of_bounds(block, &one);
    }
}
