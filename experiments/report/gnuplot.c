#include "experiments/report/gnuplot.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/text.h"

fp4_status fp4_buffer_open(fp4_buffer *buffer, fp4_error *error) {
    *buffer = (fp4_buffer){0};
    buffer->stream = open_memstream(&buffer->bytes, &buffer->count);
    return buffer->stream ? FP4_OK : fp4_fail(error, FP4_NO_MEMORY, "out of memory");
}

fp4_status fp4_buffer_flush(fp4_buffer *buffer, fp4_error *error) {
    if (fflush(buffer->stream) != 0 || ferror(buffer->stream))
        return fp4_fail(error, FP4_NO_MEMORY, "out of memory");
    return FP4_OK;
}

void fp4_buffer_free(fp4_buffer *buffer) {
    if (buffer->stream)
        (void)fclose(buffer->stream);
    free(buffer->bytes);
    *buffer = (fp4_buffer){0};
}

/* gnuplot reads four octal digits after a backslash if the first is 0, and otherwise three. */
void fp4_gnuplot_text(FILE *to, const char *name, const char *value) {
    (void)fprintf(to, "%s = \"", name);
    for (const unsigned char *at = (const unsigned char *)value; *at; at++) {
        if (*at < ' ' || *at == 0x7F || strchr("\"\\`@", *at))
            (void)fprintf(to, *at < 0100 ? "\\%04o" : "\\%03o", *at);
        else
            (void)fputc(*at, to);
    }
    (void)fputs("\"\n", to);
}

void fp4_gnuplot_number(FILE *to, const char *name, double value) {
    if (isfinite(value))
        (void)fprintf(to, "%s = %.6g\n", name, value);
    else
        (void)fprintf(to, "%s = NaN\n", name);
}

/* In a table gnuplot takes a double quote to open a string, and a backslash as an escape. */
void fp4_gnuplot_cell(FILE *to, const char *text, int most) {
    (void)fputc('\t', to);
    for (int count = 0; *text && count < most; count++) {
        int length = fp4_utf8_length(text);
        if (count == most - 1 && text[length ? length : 1])
            (void)fputs("…", to);
        else if (length == 0 || iscntrl((unsigned char)*text))
            (void)fputc(' ', to);
        else if (*text == '"' || *text == '\\')
            (void)fputs(*text == '"' ? "″" : "∖", to);
        else
            (void)fwrite(text, 1, (size_t)length, to);
        text += length ? length : 1;
    }
}

fp4_status fp4_figure_kind(const char *file, const char **kind, fp4_error *error) {
    static const char *const kinds[] = {"pdf", "svg", "png"};
    const char *dot = strrchr(file, '.');
    for (int i = 0; i < FP4_COUNT(kinds) && dot; i++) {
        *kind = kinds[i];
        if (strcasecmp(dot + 1, *kind) == 0)
            return FP4_OK;
    }
    return fp4_fail(error, FP4_INVALID, "%s: a figure's name ends in .pdf, .svg or .png", file);
}

/* `files` are its standard input, output and error. Files, unlike pipes, never fill up. */
static fp4_status run_on_files(const int files[3], int *wait_status, fp4_error *error) {
    char program[] = "gnuplot", without_user_settings[] = "-d";
    char *arguments[] = {program, without_user_settings, NULL};
    posix_spawn_file_actions_t actions;
    int failure = posix_spawn_file_actions_init(&actions);
    if (failure)
        return fp4_fail(error, FP4_NO_MEMORY, "cannot start gnuplot: %s", strerror(failure));
    for (int i = 0; i < 3 && !failure; i++)
        failure = posix_spawn_file_actions_adddup2(&actions, files[i], i);
    pid_t child = 0;
    if (!failure)
        failure = posix_spawnp(&child, program, &actions, NULL, arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    while (!failure && waitpid(child, wait_status, 0) < 0)
        failure = errno == EINTR ? 0 : errno;
    /* Where posix_spawn cannot report a missing program, the child exits with 127. */
    if (failure == ENOENT || (!failure && WEXITSTATUS(*wait_status) == 127))
        return fp4_fail(error, FP4_UNSUPPORTED, "gnuplot is not installed");
    if (failure)
        return fp4_fail(error, FP4_IO_ERROR, "cannot run gnuplot: %s", strerror(failure));
    return FP4_OK;
}

static fp4_status read_back(int file, fp4_buffer *buffer, fp4_error *error) {
    char chunk[4096];
    ssize_t count = 0;
    for (off_t at = 0; (count = pread(file, chunk, sizeof chunk, at)) > 0; at += count)
        (void)fwrite(chunk, 1, (size_t)count, buffer->stream);
    if (count < 0)
        return fp4_fail(error, FP4_IO_ERROR, "cannot read gnuplot's output: %s", strerror(errno));
    return fp4_buffer_flush(buffer, error);
}

/* gnuplot's complaint is its last line. */
static fp4_status complain(fp4_buffer *messages, fp4_error *error) {
    while (messages->count && isspace((unsigned char)messages->bytes[messages->count - 1]))
        messages->bytes[--messages->count] = '\0';
    char *line = strrchr(messages->bytes, '\n');
    return fp4_fail(error, FP4_IO_ERROR, "gnuplot failed: %s",
                    messages->count ? fp4_text_trim(line ? line + 1 : messages->bytes)
                                    : "it gave no reason");
}

static fp4_status exchange(const int files[3], const fp4_buffer *input, fp4_buffer *output,
                           fp4_error *error) {
    if (files[0] < 0 || files[1] < 0 || files[2] < 0 ||
        pwrite(files[0], input->bytes, input->count, 0) != (ssize_t)input->count)
        return fp4_fail(error, FP4_IO_ERROR, "cannot make gnuplot's input: %s", strerror(errno));
    int wait_status = 0;
    FP4_TRY(run_on_files(files, &wait_status, error));
    FP4_TRY(read_back(files[wait_status == 0 ? 1 : 2], output, error));
    return wait_status == 0 && output->count > 0 ? FP4_OK : complain(output, error);
}

fp4_status fp4_gnuplot_run(fp4_buffer *input, fp4_buffer *output, fp4_error *error) {
    FP4_TRY(fp4_buffer_open(output, error));
    FP4_TRY(fp4_buffer_flush(input, error));
    int files[3];
    for (int i = 0; i < 3; i++)
        files[i] = memfd_create("gnuplot", MFD_CLOEXEC);
    fp4_status status = exchange(files, input, output, error);
    for (int i = 0; i < 3; i++)
        if (files[i] >= 0)
            close(files[i]);
    return status;
}
