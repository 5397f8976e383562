/* The scheduler by itself, as another instruction model would use it. */
#include <criterion/criterion.h>

#include "kernels/model/scheduler.h"

static fp4_scheduler *scheduler;
static uint64_t counter;
static char trace[16];
static int turns;

static void create(void) {
    scheduler = fp4_scheduler_create();
}

static void destroy(void) {
    fp4_scheduler_destroy(scheduler);
}

TestSuite(scheduler, .init = create, .fini = destroy);

/* `context` has a letter for each thread: w waits and s stops. */
static void act(void *context, int thread) {
    char deed = ((const char *)context)[thread];
    if (deed == 'w')
        fp4_scheduler_wait(scheduler, &counter);
    if (deed == 's')
        fp4_scheduler_stop(scheduler);
    trace[turns++] = (char)('0' + thread);
    trace[turns] = '\0';
}

static fp4_run_end run(char *deeds, uint64_t order) {
    turns = 0;
    cr_assert_eq(fp4_scheduler_start(scheduler, &(fp4_schedule){act, deeds, 5, 2, order}, NULL),
                 FP4_OK);
    return fp4_scheduler_run(scheduler);
}

Test(scheduler, reverses_and_rotates_the_groups) {
    static const char *const orders[] = {"01234", "42301", "23401", "01423"};
    for (int i = 0; i < FP4_COUNT(orders); i++) {
        cr_expect_eq(run(".....", (uint64_t)i), FP4_RUN_DONE);
        cr_expect_str_eq(trace, orders[i]);
    }
}

Test(scheduler, lets_a_model_complete_an_operation_only_once_all_are_waiting) {
    cr_expect_eq(run("w..w.", 0), FP4_RUN_STUCK);
    cr_expect_eq(fp4_scheduler_run(scheduler), FP4_RUN_STUCK);
    counter++;
    cr_expect_eq(fp4_scheduler_run(scheduler), FP4_RUN_DONE);
    cr_expect_str_eq(trace, "12403");
}

Test(scheduler, starts_afresh_after_a_stop_and_refuses_an_oversized_block) {
    cr_expect_eq(run("w.s..", 0), FP4_RUN_STOPPED);
    cr_expect_str_eq(trace, "1");
    cr_expect_eq(run(".....", 0), FP4_RUN_DONE);
    cr_expect_str_eq(trace, "01234");
    cr_expect_eq(fp4_scheduler_start(scheduler, &(fp4_schedule){act, NULL, 1025, 64, 0}, NULL),
                 FP4_INVALID);
}
