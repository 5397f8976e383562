#include "tests/support/shell.h"

#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/pool.h"

static char folder[] = "/tmp/fp4lab-shell-XXXXXX";
static fp4_pool pool;
static fp4_rows rows;

static int run_script(char *script) {
    char name[] = "sh", flag[] = "-c";
    pid_t child = 0;
    int status = 0;
    if (posix_spawnp(&child, name, NULL, NULL, (char *[]){name, flag, script, NULL}, environ) !=
            0 ||
        waitpid(child, &status, 0) != child)
        return -1;
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

void shell_open(void) {
    const char *command = getenv("FP4LAB"), *path = getenv("PATH");
    char *build = realpath(command ? command : "build/fp4lab", NULL);
    cr_assert(build && path && mkdtemp(folder), "build/fp4lab is missing");
    char *slash = build ? strrchr(build, '/') : NULL;
    int length = slash ? (int)(slash - build) : 0;
    setenv("PATH", fp4_pool_format(&pool, NULL, "%.*s:%s", length, build, path), 1);
    setenv("PLUGINS", fp4_pool_format(&pool, NULL, "%.*s/tests/plugins", length, build), 1);
    free(build);
}

void shell_close(void) {
    (void)run_script(fp4_pool_format(&pool, NULL, "rm -rf %s", folder));
    fp4_rows_free(&rows);
    fp4_pool_free(&pool);
}

const char *shell_path(const char *name) {
    return fp4_pool_format(&pool, NULL, "%s/%s", folder, name);
}

const char *shell_read(const char *name) {
    fp4_mapping file = {0};
    fp4_error error = {""};
    cr_assert_eq(fp4_pool_map(&pool, shell_path(name), &file, &error), FP4_OK, "%s", error.text);
    return fp4_pool_format(&pool, NULL, "%.*s", (int)file.size,
                           file.size ? (const char *)file.bytes : "");
}

const char *shell_write(const char *name, const char *text) {
    FILE *file = fopen(shell_path(name), "wb");
    int is_written = file && fputs(text, file) >= 0;
    cr_assert(file && fclose(file) == 0 && is_written);
    return shell_path(name);
}

shell_result shell_run(const char *format, ...) {
    char command[4096];
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(command, sizeof command, format, arguments);
    va_end(arguments);
    cr_assert_lt(length, (int)sizeof command);
    int status = run_script(
        fp4_pool_format(&pool, NULL, "cd %s && { %s\n} </dev/null >.out 2>.err", folder, command));
    return (shell_result){status, shell_read(".out"), shell_read(".err")};
}

const fp4_rows *shell_rows(const char *name) {
    fp4_error error = {""};
    fp4_rows_free(&rows);
    cr_assert_eq(fp4_rows_read(shell_path(name), &rows, &error), FP4_OK, "%s", error.text);
    return &rows;
}

void shell_expect_refusal(const char *command, const char *words) {
    shell_result result = shell_run("%s", command);
    const char *line_end = strchr(result.err, '\n');
    cr_expect_eq(result.status, 2, "%s exits with %d", command, result.status);
    cr_expect(line_end && !line_end[1], "%s prints:\n%s", command, result.err);
    EXPECT_TEXT(result.err, words);
}
