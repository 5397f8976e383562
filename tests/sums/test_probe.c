/* The probe of a card's sums. */
#include "experiments/studies/sums/sums.h"

#include <criterion/criterion.h>

Test(sums, the_probe_cancels_and_tells_every_model_from_every_other) {
    enum { OUTPUTS = FP4_PROBE_ROWS * FP4_PROBE_ROWS };
    static fp4_sums_probe probe;
    for (fp4_format format = FP4_MXFP4; format <= FP4_NVFP4; format++) {
        fp4_sums_probe_init(&probe, format);
        uint16_t got[OUTPUTS] = {0};
        cr_expect_eq(fp4_sums_predicted(fp4_sums_models, &probe.product, got), OUTPUTS);
        for (const fp4_sums_model *card = fp4_sums_models; card->name; card++) {
            for (int i = 0; i < OUTPUTS; i++)
                fp4_store(FP4_BF16, got, i,
                          card->at(&probe.product, i / FP4_PROBE_ROWS, i % FP4_PROBE_ROWS));
            for (const fp4_sums_model *other = card; other->name; other++) {
                int64_t count = fp4_sums_predicted(other, &probe.product, got);
                cr_expect(other == card ? count == OUTPUTS : count < OUTPUTS * 3 / 4,
                          "%s predicts %d outputs of %s", other->name, (int)count, card->name);
            }
        }
    }
}
