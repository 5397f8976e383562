#include "experiments/harness/check/case.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "experiments/harness/check/buffers.h"

enum { REMEMBERED_BYTES = 1 << 28, SPOT_CHECKS = 8 };

fp4_status fp4_case_lay_out(fp4_case *test, const fp4_buffer_spec *buffer, fp4_error *error) {
    fp4_inputs *inputs = &test->inputs;
    const fp4_instance *instance = &inputs->instance;
    fp4_part *part = &test->parts[buffer - fp4_buffers_of(instance)];
    int64_t bytes = fp4_buffer_bytes(buffer, instance);
    const void *plain = fp4_args_get(&inputs->host.args, buffer->place);
    *part = (fp4_part){plain || buffer->layout ? bytes : 0, {plain, plain}};
    if (!buffer->layout)
        return FP4_OK;
    int is_padded = buffer->layout->has_padding && bytes != fp4_plain_bytes(buffer, instance);
    for (int i = 0; i <= is_padded; i++) {
        uint8_t *host = fp4_pool_alloc(&inputs->memory, bytes, 1, error);
        if (!host)
            return FP4_NO_MEMORY;
        FP4_TRY(buffer->layout->convert(buffer, instance, &inputs->host.args,
                                        i ? FP4_SECOND_POISON : FP4_FIRST_POISON, host, error));
        part->host[i] = part->host[1] = host;
    }
    return FP4_OK;
}

fp4_status fp4_case_complete(fp4_case *test, fp4_error *error) {
    fp4_inputs *inputs = &test->inputs;
    for (const fp4_buffer_spec *buffer = fp4_buffers_of(&inputs->instance); buffer->name; buffer++)
        FP4_TRY(fp4_case_lay_out(test, buffer, error));
    test->answer.inputs = inputs;
    test->answer.exact =
        fp4_pool_alloc(&inputs->memory, fp4_instance_outputs(&inputs->instance), 2, error);
    if (!test->answer.exact)
        return FP4_NO_MEMORY;
    test->judge = fp4_testbench_of(inputs->instance.task.problem)->judge;
    return test->judge->solve(&test->answer, error);
}

void fp4_case_free(fp4_case *test) {
    if (test->judge && test->judge->release)
        test->judge->release(&test->answer);
    for (int i = 0; i < FP4_REMEMBERED_OUTPUTS; i++)
        free(test->passed[i].output);
    fp4_inputs_free(&test->inputs);
    memset(test, 0, sizeof *test);
}

static const void *replay_of(const fp4_plan *plan) {
    fp4_variant variant = fp4_variant_current(plan->variant);
    return variant.replay ? (const void *)variant.replay : (const void *)variant.replay_operands;
}

static int same_value(fp4_dtype type, uint16_t left, uint16_t right) {
    if (left == right)
        return 1;
    float x = fp4_load(type, &left, 0), y = fp4_load(type, &right, 0);
    return x == y || (isnan(x) && isnan(y));
}

/* Another plan's replay gave these bytes. This plan's must agree too, so it is asked about a few
 * of the outputs that depend on the order of summation. */
static int replay_agrees(const fp4_case *test, const fp4_plan *plan, const uint16_t *output) {
    fp4_dtype type = test->inputs.instance.task.out_type;
    int64_t outputs = fp4_instance_outputs(&test->inputs.instance);
    for (int spot = 0; spot < SPOT_CHECKS; spot++) {
        for (int64_t i = outputs * spot / SPOT_CHECKS; i < outputs * (spot + 1) / SPOT_CHECKS;
             i++) {
            if (same_value(type, output[i], test->answer.exact[i]))
                continue;
            uint16_t replayed = 0;
            fp4_store(type, &replayed, 0, test->judge->replay(&test->answer, plan, i));
            if (!same_value(type, output[i], replayed))
                return 0;
            break;
        }
    }
    return 1;
}

static int passed_before(const fp4_case *test, const fp4_passed *passed, const fp4_plan *plan,
                         const void *output, size_t bytes) {
    if (!passed->output || memcmp(passed->output, output, bytes) != 0)
        return 0;
    if (passed->judgement.verdict == FP4_EXACT)
        return 1;
    if (passed->replay != replay_of(plan) || passed->unconfirmed_model != plan->unconfirmed_model)
        return 0;
    return !passed->replay || (test->judge->replay && replay_agrees(test, plan, output));
}

fp4_status fp4_case_judge(fp4_case *test, const fp4_plan *plan, const void *output,
                          fp4_judgement *judgement, double *worst_ratio, fp4_error *error) {
    size_t bytes = 2 * (size_t)fp4_instance_outputs(&test->inputs.instance);
    for (int i = 0; i < FP4_REMEMBERED_OUTPUTS; i++) {
        if (passed_before(test, &test->passed[i], plan, output, bytes)) {
            *judgement = test->passed[i].judgement;
            *worst_ratio = fmax(*worst_ratio, test->passed[i].error_ratio);
            return FP4_OK;
        }
    }
    FP4_TRY(test->judge->judge(&test->answer, plan, output, judgement, error));
    double ratio = judgement->verdict == FP4_EXACT ? 1 : NAN;
    if (judgement->verdict != FP4_EXACT && test->judge->error_ratio)
        FP4_TRY(test->judge->error_ratio(&test->answer, output, &ratio, error));
    *worst_ratio = fmax(*worst_ratio, ratio);
    if (judgement->verdict == FP4_FAIL)
        return FP4_OK;

    int64_t room = 1 + REMEMBERED_BYTES / (int64_t)bytes;
    room = room < FP4_REMEMBERED_OUTPUTS ? room : FP4_REMEMBERED_OUTPUTS;
    fp4_passed *passed = &test->passed[test->passes++ % room];
    void *copy = passed->output ? passed->output : malloc(bytes);
    if (copy) /* without it, the same bytes are only judged again */
        *passed = (fp4_passed){memcpy(copy, output, bytes), replay_of(plan),
                               plan->unconfirmed_model, *judgement, ratio};
    return FP4_OK;
}
