#include "experiments/harness/data/inputs.h"

#include <unistd.h>

/* The system may grant memory that it does not have, and kill a process later. */
static fp4_status refuse_oversized(const fp4_instance *instance, fp4_error *error) {
    double installed = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE), needed = 0;
    for (const fp4_buffer_spec *buffer = fp4_buffers_of(instance); buffer->name; buffer++)
        needed += buffer->layout ? 0 : 3 * (double)fp4_plain_bytes(buffer, instance);
    if (needed <= installed)
        return FP4_OK;
    return fp4_fail(error, FP4_NO_MEMORY,
                    "out of memory: the shape needs over %.0f GB, and the host has %.0f",
                    needed * 1e-9, installed * 1e-9);
}

fp4_status fp4_inputs_create(const fp4_instance *instance, fp4_inputs *inputs, fp4_error *error) {
    *inputs = (fp4_inputs){.instance = *instance};
    FP4_TRY(refuse_oversized(instance, error));
    for (const fp4_buffer_spec *buffer = fp4_buffers_of(instance); buffer->name; buffer++) {
        if (buffer->layout || buffer->role == FP4_OUTPUT)
            continue;
        void *memory = fp4_pool_alloc(&inputs->memory, fp4_plain_bytes(buffer, instance), 1, error);
        if (!memory)
            return FP4_NO_MEMORY;
        fp4_args_set(&inputs->host.args, buffer->place, memory);
    }
    return FP4_OK;
}

void fp4_inputs_free(fp4_inputs *inputs) {
    fp4_pool_free(&inputs->memory);
}
