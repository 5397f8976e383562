/* Judging each access of a kernel: its bounds, and in LDS, who wrote the bytes and when. */
#include <inttypes.h>

#include "kernels/cdna4/model/block.h"
#include "support/sizes.h"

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

static FP4_STOPS void stop_at_full_lds(const touch *one) {
    fp4_lane_stop(one->lane, one->code, "%s LDS beyond the 160 KiB that a block has", verb(one));
}

static fp4_lds_history *page_history(fp4_lds_pages *lds, const touch *one, uintptr_t page) {
    if (page >= FP4_LDS_PAGES_OF_A_FILE)
        fp4_lane_stop(one->lane, one->code, "%s static LDS of a file that has over 16 MiB of it",
                      verb(one));
    uint16_t *slot = &lds->slots[page % FP4_LDS_PAGES_OF_A_FILE];
    if (*slot >= lds->count || lds->pages[*slot] != page) {
        if (lds->count == FP4_LDS_PAGES)
            stop_at_full_lds(one);
        *slot = (uint16_t)lds->count++;
        lds->pages[*slot] = (uint16_t)page;
    }
    return lds->history[*slot];
}

static void check_static_lds(fp4_wave_block *block, touch part) {
    uintptr_t offset = part.address - block->module.locals;
    for (uintptr_t end = offset + part.bytes; offset < end; offset += part.bytes) {
        uintptr_t inside = offset % FP4_LDS_PAGE_BYTES;
        part.bytes =
            (uintptr_t)fp4_min((int64_t)(end - offset), (int64_t)(FP4_LDS_PAGE_BYTES - inside));
        fp4_lds_history *history =
            page_history(&block->static_lds, &part, offset / FP4_LDS_PAGE_BYTES) + inside;
        for (uintptr_t i = 0; part.access == FP4_WRITES && i < part.bytes; i++)
            block->lds_bytes += history[i].write_period < block->first_period;
        if (block->lds_bytes > FP4_WAVE_LDS_BYTES)
            stop_at_full_lds(&part);
        check_lds(block, &part, history);
    }
}

static int64_t distance(const touch *one, fp4_span span) {
    int64_t offset = (int64_t)(one->address - (uintptr_t)span.start);
    return offset < 0 ? -offset : offset + (int64_t)one->bytes - span.bytes;
}

/* Names the span that was probably meant. Returns only from a read within the slack. */
static void judge_near_loan(const fp4_wave_loan *loan, const touch *one) {
    int64_t nearest = 0;
    for (int64_t i = 1; i < loan->count; i++)
        if (distance(one, loan->spans[i]) < distance(one, loan->spans[nearest]))
            nearest = i;
    fp4_span span = loan->spans[nearest];
    if (one->access == FP4_READS && distance(one, span) <= loan->slack)
        return;
    fp4_lane_stop(one->lane, one->code,
                  "%s %" PRIuPTR " bytes out of bounds: byte %" PRId64 " of %s, which has %" PRId64
                  " bytes",
                  verb(one), one->bytes, (int64_t)(one->address - (uintptr_t)span.start),
                  loan->names[nearest], span.bytes);
}

static void judge_stray(const fp4_wave_block *block, const touch *one) {
    uintptr_t in_lds = one->address - (uintptr_t)block->dynamic_lds;
    if (in_lds < FP4_WAVE_LDS_BYTES)
        fp4_lane_stop(one->lane, one->code,
                      "%s out of bounds: byte %" PRIuPTR " of %" PRId64 " in dynamic LDS",
                      verb(one), in_lds, block->core.launch->shared_bytes);
    if (block->loan && block->loan->count)
        judge_near_loan(block->loan, one);
    else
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
    if (lies_in(&one, module->locals, module->locals_bytes))
        check_static_lds(block, one);
    else if (!lies_in(&one, module->start, module->bytes))
        judge_stray(block, &one);
}
