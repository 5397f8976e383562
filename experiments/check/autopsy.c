#include "experiments/check/autopsy.h"

#include <stddef.h>

#include "experiments/check/buffers.h"

/* Leaves `*worst` at -1 if every batch is exact. */
static fp4_status find_batch(const fp4_case *test, const uint16_t *output, int64_t *worst,
                             fp4_error *error) {
    fp4_shape shape = test->inputs.task.shape;
    fp4_verdict verdict = FP4_EXACT;
    for (int64_t batch = 0; batch < shape.l && verdict != FP4_FAIL; batch++) {
        fp4_judgement judgement;
        FP4_TRY(fp4_judge(test->expected[batch], output + batch * shape.m * shape.n, NULL,
                          &judgement, error));
        if (judgement.verdict > verdict) {
            verdict = judgement.verdict;
            *worst = batch;
        }
    }
    return FP4_OK;
}

static fp4_status diagnose(const fp4_case *test, const uint16_t *output, fp4_diagnosis *diagnosis,
                           fp4_error *error) {
    const fp4_inputs *inputs = &test->inputs;
    fp4_shape shape = inputs->task.shape;
    int64_t batch = -1;
    *diagnosis = (fp4_diagnosis){.cause = FP4_CAUSE_NONE};
    FP4_TRY(find_batch(test, output, &batch, error));
    if (batch < 0)
        return FP4_OK;
    fp4_product_case given = {.product = fp4_inputs_product(inputs, batch),
                              .floats = {{FP4_BF16, shape.m, shape.k, inputs->a_bf16}},
                              .recipe = inputs->a_bf16 ? FP4_MX_EVEN : FP4_NV_TORCHAO,
                              .got = output + batch * shape.m * shape.n};
    return fp4_diagnose_product(&given, 0, diagnosis, error);
}

fp4_status fp4_autopsy(fp4_autopsies *earlier, const fp4_case *test, const uint16_t *output,
                       fp4_diagnosis *diagnosis, fp4_error *error) {
    uint64_t digest = fp4_digest(output, 2 * fp4_task_outputs(&test->inputs.task));
    for (int i = 0; i < FP4_REMEMBERED_DIAGNOSES; i++) {
        if (earlier->digests[i] == digest) {
            *diagnosis = earlier->diagnoses[i];
            return FP4_OK;
        }
    }
    FP4_TRY(diagnose(test, output, diagnosis, error));
    int slot = earlier->count++ % FP4_REMEMBERED_DIAGNOSES;
    earlier->digests[slot] = digest;
    earlier->diagnoses[slot] = *diagnosis;
    return FP4_OK;
}
