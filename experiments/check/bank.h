/* Sets of operands and outputs on a device, and the scratch memory of one plan. */
#ifndef FP4_EXPERIMENTS_CHECK_BANK_H
#define FP4_EXPERIMENTS_CHECK_BANK_H

#include "experiments/check/buffers.h"
#include "experiments/check/case.h"

/* The cases are dealt over the sets in turn. Zeroed, it is empty. */
typedef struct fp4_bank {
    fp4_arena *arena;
    fp4_case *cases;
    int case_count, sets;
    int deal;       /* set 0 holds this case */
    uint8_t poison; /* in the inputs' padding and guards */
    int is_loaded;  /* clear it when the inputs may have been damaged */
    fp4_buffers parts[FP4_PART_COUNT], outputs;
} fp4_bank;

/* Allocates. Free the bank even if this fails. */
fp4_status fp4_bank_create(fp4_bank *bank, fp4_arena *arena, fp4_case *cases, int case_count,
                           int sets, fp4_error *error);
void fp4_bank_free(fp4_bank *bank);

/* Uploads only what differs from the last load. */
fp4_status fp4_bank_load(fp4_bank *bank, int deal, uint8_t poison, fp4_error *error);

/* Fails if an input or one of its guards has changed. */
fp4_status fp4_bank_verify_inputs(const fp4_bank *bank, fp4_error *error);

static inline int fp4_bank_case(const fp4_bank *bank, int set) {
    return (set + bank->deal) % bank->case_count;
}

/* What one plan needs besides a bank. It keeps its memory for the next plan. Zeroed, it is empty.
 */
typedef struct fp4_rig {
    const fp4_plan *plan;
    const fp4_bank *bank;
    uint8_t poison;
    fp4_buffers workspace, state, prepared;
} fp4_rig;

/* Also zeroes the state. */
fp4_status fp4_rig_fit(fp4_rig *rig, const fp4_plan *plan, const fp4_bank *bank, fp4_error *error);
void fp4_rig_free(fp4_rig *rig);

/* Runs the variant's `prepare` on every set, and leaves poison in the workspace and all guards. */
fp4_status fp4_rig_reset(fp4_rig *rig, uint8_t poison, fp4_error *error);

/* The buffers of a call whose fence holds this address, or NULL. A signal handler may call it. */
const fp4_buffers *fp4_rig_fenced_at(const fp4_rig *rig, const void *address);

fp4_status fp4_rig_launch(const fp4_rig *rig, int set, fp4_error *error);

/* Fails if a guard has changed or the state is not zero. */
fp4_status fp4_rig_verify(const fp4_rig *rig, fp4_error *error);

#endif
