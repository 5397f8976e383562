#include "experiments/harness/data/save.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "experiments/harness/data/testbench.h"
#include "experiments/tensors/npy.h"

void fp4_saved_case_add(fp4_saved_case *saved, const char *name, fp4_array array) {
    for (int i = 0; i < saved->count; i++)
        if (strcmp(saved->files[i].name, name) == 0)
            return;
    if (saved->count == FP4_COUNT(saved->files))
        return;
    (void)snprintf(saved->files[saved->count].name, sizeof saved->files->name, "%s", name);
    saved->files[saved->count++].array = array;
}

static fp4_array array_of(const fp4_buffer_spec *buffer, const fp4_instance *instance,
                          const void *values) {
    const fp4_element elements[] = {[FP4_HOLDS_BYTES] = FP4_ELEMENT_U8,
                                    [FP4_HOLDS_BF16] = FP4_ELEMENT_BF16,
                                    [FP4_HOLDS_F32] = FP4_ELEMENT_F32,
                                    [FP4_HOLDS_I32] = FP4_ELEMENT_WORD,
                                    [FP4_HOLDS_OUT_TYPE] = (fp4_element)instance->task.out_type};
    fp4_extent extent = buffer->extent(instance);
    fp4_array array = {.element = elements[buffer->type], .values = values};
    if (extent.batches > 1)
        array.shape[array.rank++] = extent.batches;
    if (extent.rows > 1 || buffer->role != FP4_WEIGHT) /* weights of one row are a vector */
        array.shape[array.rank++] = extent.rows;
    array.shape[array.rank++] = extent.cols;
    return array;
}

/* A quantized tensor's codes may have a tensor scale beside them, in either direction. */
static void add_absent(fp4_saved_case *saved, const char *file) {
    static const char *const directions[] = {"global", "divisor"};
    const char *ending = strstr(file, ".data");
    fp4_saved_case_add(saved, file, (fp4_array){0});
    for (int i = 0; ending && i < FP4_COUNT(directions); i++) {
        char name[sizeof saved->files->name];
        (void)snprintf(name, sizeof name, "%.*s.%s", (int)(ending - file), file, directions[i]);
        fp4_saved_case_add(saved, name, (fp4_array){0});
    }
}

static void list_files(const fp4_inputs *inputs, const void *output, fp4_saved_case *saved) {
    const fp4_instance *instance = &inputs->instance;
    const fp4_testbench *testbench = fp4_testbench_of(instance->task.problem);
    for (const fp4_buffer_spec *buffer = fp4_buffers_of(instance); buffer->name; buffer++) {
        const void *values =
            buffer->role == FP4_OUTPUT ? output : fp4_args_get(&inputs->host.args, buffer->place);
        if (buffer->file)
            fp4_saved_case_add(saved, buffer->file, array_of(buffer, instance, values));
    }
    if (testbench->save)
        testbench->save(inputs, saved);
    for (const fp4_descriptor *const *problem = fp4_descriptors; *problem; problem++)
        for (const fp4_buffer_spec *buffer = (*problem)->buffers; buffer->name; buffer++)
            if (buffer->file)
                add_absent(saved, buffer->file);
}

static int has_file(const char *folder, const char *name) {
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/%s.npy", folder, name);
    return access(path, F_OK) == 0;
}

static int holds_a_case(const char *folder) {
    for (const fp4_descriptor *const *problem = fp4_descriptors; *problem; problem++) {
        const fp4_buffer_spec *buffer = (*problem)->buffers;
        while (buffer->name &&
               (!buffer->file || buffer->is_optional || has_file(folder, buffer->file)))
            buffer++;
        if (!buffer->name)
            return 1;
    }
    return 0;
}

static fp4_status protect_others(const fp4_saved_case *saved, const char *folder,
                                 fp4_error *error) {
    for (int i = 0; i < saved->count; i++)
        if (has_file(folder, saved->files[i].name) && !holds_a_case(folder))
            return fp4_fail(error, FP4_INVALID,
                            "%s: its %s.npy is no part of a saved case, and would be lost: give "
                            "another folder",
                            folder, saved->files[i].name);
    return FP4_OK;
}

static fp4_status write_files(const fp4_saved_case *saved, const char *folder, fp4_pool *pool,
                              fp4_outputs *outputs, fp4_error *error) {
    FP4_TRY(protect_others(saved, folder, error));
    FP4_TRY(fp4_make_directories(folder, error));
    for (int i = 0; i < saved->count; i++) {
        const fp4_array *array = &saved->files[i].array;
        const char *path = fp4_pool_format(pool, error, "%s/%s.npy", folder, saved->files[i].name);
        if (!path)
            return FP4_NO_MEMORY;
        FP4_TRY(array->values ? fp4_npy_write(outputs, path, array, error)
                              : fp4_outputs_remove(outputs, path, error));
    }
    return FP4_OK;
}

fp4_status fp4_inputs_save(const fp4_inputs *inputs, const void *output, const char *folder,
                           const char *const *read, fp4_error *error) {
    fp4_saved_case saved = {0};
    fp4_pool pool = {0};
    fp4_outputs outputs = {.inputs = read};
    list_files(inputs, output, &saved);
    fp4_status status = write_files(&saved, folder, &pool, &outputs, error);
    status = fp4_outputs_finish(&outputs, status, error);
    fp4_pool_free(&pool);
    return status;
}
