#include "kernels/cdna4/model/borrowing.h"

#include <stdlib.h>

#include "kernels/cdna4/model/block.h"
#include "kernels/model/device.h"

typedef struct borrowing_launch {
    fp4_model_launch launch; /* first, so that a block leads to its loan */
    const fp4_wave_loan *loan;
} borrowing_launch;

static void run_block(fp4_model_block *core, int64_t index, uint64_t order) {
    const fp4_wave_loan *loan = ((const borrowing_launch *)core->launch)->loan;
    core->allocations = loan->spans;
    core->allocation_count = loan->count;
    ((fp4_wave_block *)core)->loan = loan;
    fp4_wave_run_block(core, index, order);
}

fp4_status fp4_wave_open_borrower(fp4_device **device, fp4_error *error) {
    static const fp4_instruction_set set = {FP4_WAVE_STREAM_MARK, sizeof(fp4_wave_block),
                                            run_block};
    *device = malloc(sizeof **device);
    if (!*device)
        return fp4_fail(error, FP4_NO_MEMORY, "no memory for the model");
    **device = (fp4_device){.is_model = 1, .shared_bytes = FP4_WAVE_LDS_BYTES};
    fp4_status status = fp4_model_open(*device, &set, error);
    if (status != FP4_OK) {
        free(*device);
        *device = NULL;
    }
    return status;
}

fp4_status fp4_wave_run_borrowing(fp4_device *device, const fp4_model_launch *launch,
                                  const fp4_wave_loan *loan, fp4_error *error) {
    borrowing_launch one = {*launch, loan};
    fp4_model_stream *stream = device->stream;
    stream->launch(stream, &one.launch);
    return fp4_model_finish(device, error);
}
