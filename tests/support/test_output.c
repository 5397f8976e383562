/* What keeps a command from losing a file, or from hiding why it could not write one. */
#include <errno.h>
#include <pthread.h>

#include "support/lock.h"
#include "support/output.h"
#include "support/progress.h"
#include "support/ticker.h"
#include "tests/support/shell.h"

TestSuite(protection, .init = shell_open, .fini = shell_close);

static fp4_error error;

static fp4_status replace(const char *path, const char *text) {
    fp4_outputs outputs = {0};
    FILE *to = NULL;
    fp4_status status = fp4_outputs_open(&outputs, path, &to, &error);
    if (status == FP4_OK)
        (void)fputs(text, to);
    return fp4_outputs_finish(&outputs, status, &error);
}

Test(protection, a_table_never_replaces_tensors_whatever_their_name) {
    shell_run("printf '\\223NUMPY' >w; printf GGUF >g; printf '\\2\\0\\0\\0\\0\\0\\0\\0{}' >s; "
              "ln -s w soft; ln s hard; echo {} >m.safetensors.index.json; ln -s m.*.json index");
    static const char *const cases[][2] = {{"soft", "soft: it is a .npy file"},
                                           {"g", "it is a GGUF file"},
                                           {"hard", "it is a safetensors file"},
                                           {"new.npy", "is named as a .npy file"},
                                           {"index", "a checkpoint's index"}};
    for (int i = 0; i < FP4_COUNT(cases); i++) {
        cr_expect_eq(fp4_output_check(shell_path(cases[i][0]), NULL, &error), FP4_INVALID);
        EXPECT_TEXT(error.text, cases[i][1]);
    }
    shell_expect_refusal("fp4lab accuracy w --csv ./soft", "it is a .npy file");
    cr_expect_eq(replace(shell_path("g"), "a,b\n"), FP4_INVALID, "even with no check before");
    cr_expect_str_eq(shell_read("g"), "GGUF");
    cr_expect_eq(replace(shell_path("g"), "GGUF 2"), FP4_OK);
}

Test(protection, an_output_never_replaces_an_input) {
    shell_run("mkdir d; touch a d/b.csv d/report.md; ln -s a soft; ln a hard; ln -s d/b.csv b");
    const char *inputs[] = {shell_path("a"), shell_path("d"), NULL};
    static const char *const same[] = {"d/../a", "soft", "hard", "b"};
    for (int i = 0; i < FP4_COUNT(same); i++)
        cr_expect_eq(fp4_output_check(shell_path(same[i]), inputs, &error), FP4_INVALID);
    cr_expect_eq(fp4_output_check(shell_path("d/report.md"), inputs, &error), FP4_OK);
    cr_expect_eq(fp4_output_check(shell_path("none/x"), inputs, &error), FP4_IO_ERROR);
}

Test(protection, a_failed_write_keeps_its_cause) {
    fp4_outputs outputs = {0};
    FILE *to = NULL;
    cr_assert_eq(fp4_outputs_open(&outputs, "/dev/full", &to, &error), FP4_OK);
    static const char block[1 << 16];
    (void)fwrite(block, 1, sizeof block, to);
    errno = ENOENT;
    cr_expect_eq(fp4_outputs_finish(&outputs, FP4_OK, &error), FP4_IO_ERROR);
    EXPECT_TEXT(error.text, "No space left on device");
    shell_expect_refusal("fp4lab --help >/dev/full", "standard output: No space left");
    shell_expect_refusal("fp4lab check >&-", "standard output is closed");
    shell_expect_refusal("ulimit -f 1; fp4lab list >list.txt", "File too large");
}

enum { WRITERS = 4, UPDATES = 25 };

static void *append_marks(void *path) {
    for (int i = 0; i < UPDATES; i++) {
        fp4_lock lock = {0};
        char text[WRITERS * UPDATES + 2] = "";
        cr_assert_eq(fp4_lock_take(&lock, path, FP4_WAIT_IF_LOCKED, NULL), FP4_OK);
        FILE *old = fopen(path, "r");
        cr_assert_not_null(old);
        text[fread(text, 1, sizeof text - 2, old)] = 'x';
        (void)fclose(old);
        cr_assert_eq(replace(path, text), FP4_OK);
        fp4_lock_release(&lock);
    }
    return NULL;
}

Test(protection, updates_under_the_lock_are_all_kept) {
    shell_run("touch a; ln -s a soft");
    pthread_t writers[WRITERS];
    for (int i = 0; i < WRITERS; i++) {
        void *path = (void *)shell_path(i % 2 ? "a" : "soft");
        cr_assert_eq(pthread_create(&writers[i], NULL, append_marks, path), 0);
    }
    for (int i = 0; i < WRITERS; i++)
        cr_assert_eq(pthread_join(writers[i], NULL), 0);
    cr_expect_eq(strlen(shell_read("a")), WRITERS * UPDATES);

    fp4_lock first = {0}, second = {0};
    cr_assert_eq(fp4_lock_take(&first, shell_path("new"), FP4_REFUSE_IF_LOCKED, &error), FP4_OK);
    cr_expect_neq(fp4_lock_take(&second, shell_path("new"), FP4_REFUSE_IF_LOCKED, &error), FP4_OK);
    EXPECT_TEXT(error.text, "another fp4lab is writing it");
    fp4_lock_release(&first);
    fp4_outputs outputs = {0};
    for (int i = 0; i < 2; i++)
        cr_assert_eq(fp4_outputs_lock(&outputs, shell_path("a"), &error), FP4_OK);
    cr_expect_neq(fp4_lock_take(&second, shell_path("a"), FP4_REFUSE_IF_LOCKED, &error), FP4_OK);
    cr_expect_eq(fp4_outputs_finish(&outputs, FP4_OK, &error), FP4_OK);
    cr_expect_null(strstr(shell_run("ls -A").out, "lock"));
}

Test(protection, progress_is_quiet_until_the_work_has_lasted) {
    FILE *log = fopen(shell_path("log"), "w");
    cr_assert_not_null(log);
    fp4_progress progress = fp4_progress_start(log, "rows");
    progress.next += 3600;
    fp4_progress_show(&progress, 1, 3);
    progress.next = progress.start;
    fp4_progress_show(&progress, 2, 3);
    cr_assert_eq(fclose(log), 0);
    cr_expect_eq(strncmp(shell_read("log"), "2 of 3 rows after ", 18), 0);
}

static void tick_into(const char *name, double delay) {
    FILE *log = fopen(shell_path(name), "w");
    cr_assert_not_null(log);
    fp4_progress progress = fp4_progress_start(log, "still adding");
    progress.next = progress.start + delay;
    fp4_ticker ticker;
    fp4_ticker_start(&ticker, progress);
    fp4_ticker_stop(&ticker);
    cr_assert_eq(fclose(log), 0);
}

Test(protection, work_that_counts_nothing_shows_its_time_once_it_has_lasted) {
    tick_into("short", 3600);
    cr_expect_str_empty(shell_read("short"));
    tick_into("long", 0);
    cr_expect_eq(strncmp(shell_read("long"), "still adding after ", 19), 0);
}
