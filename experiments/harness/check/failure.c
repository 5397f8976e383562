#include "experiments/harness/check/failure.h"

#include "experiments/harness/check/buffers.h"

fp4_status fp4_diagnose_failure(fp4_known_failures *earlier, const fp4_case *test,
                                const uint16_t *output, fp4_diagnosis *diagnosis,
                                fp4_error *error) {
    uint64_t digest = fp4_digest(output, 2 * fp4_instance_outputs(&test->inputs.instance));
    for (int i = 0; i < FP4_REMEMBERED_DIAGNOSES; i++) {
        if (earlier->digests[i] == digest) {
            *diagnosis = earlier->diagnoses[i];
            return FP4_OK;
        }
    }
    *diagnosis = (fp4_diagnosis){.cause = FP4_CAUSE_NONE};
    if (test->judge->diagnose)
        FP4_TRY(test->judge->diagnose(&test->answer, output, diagnosis, error));
    int slot = earlier->count++ % FP4_REMEMBERED_DIAGNOSES;
    earlier->digests[slot] = digest;
    earlier->diagnoses[slot] = *diagnosis;
    return FP4_OK;
}
