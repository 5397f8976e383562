#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/files/support.h"

TestSuite(output, .init = shell_open, .fini = files_close);

static fp4_outputs outputs;

static void put(const char *name, const char *text) {
    FILE *stream = NULL;
    FP4_REQUIRE_OK(fp4_outputs_open(&outputs, shell_path(name), &stream, &error));
    (void)fputs(text, stream);
}

Test(output, files_appear_only_when_all_are_complete) {
    shell_write("a", "old");
    shell_write("stale", "old");
    put("a", "new");
    put("b", "new");
    FP4_REQUIRE_OK(fp4_outputs_remove(&outputs, shell_path("stale"), &error));
    FP4_REQUIRE_OK(fp4_outputs_remove(&outputs, shell_path("never"), &error));
    cr_expect_str_eq(shell_read("a"), "old");
    FP4_REQUIRE_OK(fp4_outputs_finish(&outputs, FP4_OK, &error));
    cr_expect_str_eq(shell_read("a"), "new");
    cr_expect_str_eq(shell_read("b"), "new");
    cr_expect_eq(count_files(), 2);
}

Test(output, a_failure_keeps_the_old_files) {
    shell_write("a", "old");
    put("a", "new");
    put("b", "new");
    cr_expect_eq(fp4_outputs_finish(&outputs, FP4_INVALID, NULL), FP4_INVALID);
    cr_expect_str_eq(shell_read("a"), "old");
    cr_expect_eq(count_files(), 1);
}

Test(output, a_late_rename_that_fails_undoes_the_earlier_ones) {
    shell_write("a", "old");
    shell_write("stale", "old");
    put("a", "new");
    put("b", "new");
    FP4_REQUIRE_OK(fp4_outputs_remove(&outputs, shell_path("stale"), &error));
    put("c", "new");
    cr_assert_eq(mkdir(shell_path("c"), 0700), 0);
    cr_expect_eq(fp4_outputs_finish(&outputs, FP4_OK, &fixture_error), FP4_IO_ERROR);
    EXPECT_TEXT(fixture_error.text, "/c: cannot write");
    cr_expect_str_eq(shell_read("a"), "old");
    cr_expect_str_eq(shell_read("stale"), "old");
    cr_expect_eq(count_files(), 3);
}

Test(output, a_write_that_runs_out_of_room_is_reported_and_loses_nothing) {
    shell_write("a", "old");
    struct rlimit old;
    cr_assert(signal(SIGXFSZ, SIG_IGN) != SIG_ERR && getrlimit(RLIMIT_FSIZE, &old) == 0);
    put("a", "longer than the limit");
    cr_assert_eq(setrlimit(RLIMIT_FSIZE, &(struct rlimit){8, old.rlim_max}), 0);
    fp4_status status = fp4_outputs_finish(&outputs, FP4_OK, &fixture_error);
    cr_assert_eq(setrlimit(RLIMIT_FSIZE, &old), 0);
    cr_expect_eq(status, FP4_IO_ERROR);
    EXPECT_TEXT(fixture_error.text, "too large");
    cr_expect_str_eq(shell_read("a"), "old");
    cr_expect_eq(count_files(), 1);
}

Test(output, a_replaced_file_keeps_its_mode_and_its_links) {
    cr_assert_eq(chmod(shell_write("real", "old"), 0640), 0);
    cr_assert_eq(symlink("real", shell_path("link")), 0);
    put("link", "new");
    FP4_REQUIRE_OK(fp4_outputs_finish(&outputs, FP4_OK, &error));
    struct stat about;
    cr_assert_eq(stat(shell_path("real"), &about), 0);
    cr_expect_eq(about.st_mode & 0777, 0640);
    cr_expect_str_eq(shell_read("real"), "new");
}

Test(output, directories_are_made_as_by_mkdir_p) {
    FP4_REQUIRE_OK(fp4_make_directories(shell_path("a//b/c/"), &error));
    FP4_REQUIRE_OK(fp4_make_directories(shell_path("a/b"), &error));
    shell_write("a/b/c/file", "");
    cr_expect_eq(fp4_make_directories(shell_path("a/b/c/file/d"), &fixture_error), FP4_IO_ERROR);
    EXPECT_TEXT(fixture_error.text, "Not a directory");
}

Test(output, a_long_path_leaves_room_for_the_cause) {
    FILE *stream = NULL;
    const char *path = expand("@%0200d/%0200d/%0200d/last", 1, 2, 3);
    fp4_status status = fp4_outputs_open(&outputs, path, &stream, &fixture_error);
    cr_expect_eq(fp4_outputs_finish(&outputs, status, &fixture_error), FP4_IO_ERROR);
    EXPECT_TEXT(fixture_error.text, "/last: cannot write: No such file or directory");
}
