#include "python/operators/run.h"

#include <inttypes.h>

#include "python/operators/cache.h"

fp4_status fp4_call_run(fp4_call *call, const fp4_instance *instance, unsigned weights,
                        fp4_args *args, fp4_error *error) {
    fp4_operator op;
    FP4_TRY(fp4_cached_operator(call->device, instance, weights, &op, error));
    args->stream = call->stream;
    if (op.workspace_bytes == 0)
        return fp4_operator_run(&op, args, error);
    if (call->device_type == fp4_torch.cpu) {
        fp4_view workspace;
        FP4_TRY(fp4_view_new_scratch(call, (fp4_sizes){1, {op.workspace_bytes}}, fp4_torch.uint8,
                                     &workspace, error));
        args->workspace = workspace.data;
        return fp4_operator_run(&op, args, error);
    }
    /* From the same allocator as a tensor's, and in the same order of the stream, but sooner. */
    if (fp4_torch.cuda_caching_allocator_raw_alloc((uint64_t)op.workspace_bytes, &args->workspace))
        return fp4_fail(error, FP4_NO_MEMORY, "no room for a workspace of %" PRId64 " bytes",
                        op.workspace_bytes);
    fp4_status status = fp4_operator_run(&op, args, error);
    (void)fp4_torch.cuda_caching_allocator_raw_delete(args->workspace);
    return status;
}

fp4_status fp4_weights_in_place(fp4_call *call, const fp4_view *view, const char *maker,
                                const uint8_t **data, fp4_error *error) {
    int alignment = fp4_device_alignment(call->device);
    *data = view->data;
    if (fp4_view_is_dense(view, alignment))
        return FP4_OK;
    return fp4_fail(error, FP4_INVALID,
                    "%s must be contiguous%s, since weights are never copied; %s makes it so",
                    view->name, alignment > 1 ? " and aligned to 256 bytes" : "", maker);
}
