#include "kernels/model/block.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void spread(int64_t index, const unsigned *sizes, unsigned *place) {
    for (int i = 0; i < 3; index /= sizes[i++])
        place[i] = (unsigned)(index % sizes[i]);
}

void fp4_lane_place(fp4_lane *lane, fp4_model_block *owner, int64_t block, int thread) {
    memcpy(lane->grid, owner->launch->grid, sizeof lane->grid);
    memcpy(lane->block_size, owner->launch->block_size, sizeof lane->block_size);
    spread(block, lane->grid, lane->block);
    spread(thread, lane->block_size, lane->thread);
    lane->owner = owner;
    lane->index = thread;
    lane->stack = fp4_scheduler_stack(owner->scheduler, thread);
}

void fp4_lane_blame(const fp4_lane *lane, const void *code, const char *what) {
    fp4_model_fault *fault = &lane->owner->fault;
    fault->code = code;
    fault->status = fp4_fail(&fault->what, FP4_INVALID, "thread %d of block (%u, %u, %u) %s",
                             lane->index, lane->block[0], lane->block[1], lane->block[2], what);
}

void fp4_lane_stop(const fp4_lane *lane, const void *code, const char *format, ...) {
    fp4_error what;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(what.text, sizeof what.text, format, arguments);
    va_end(arguments);
    fp4_lane_blame(lane, code, what.text);
    fp4_scheduler_stop(lane->owner->scheduler);
}

const char *fp4_site_file(fp4_site site) {
    const char *slash = strrchr(site.file, '/');
    return slash ? slash + 1 : site.file;
}

int fp4_same_site(fp4_site one, fp4_site other) {
    return one.line == other.line && (one.file == other.file || strcmp(one.file, other.file) == 0);
}

int fp4_is_allocated(const fp4_model_block *block, uintptr_t address, uintptr_t bytes) {
    for (int64_t i = 0; i < block->allocation_count; i++)
        if (fp4_span_holds(block->allocations[i], address, bytes))
            return 1;
    return 0;
}
