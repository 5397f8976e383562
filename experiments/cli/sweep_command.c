#include "experiments/cli/sweep_command.h"

#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "experiments/cli/sweep_coverage.h"
#include "experiments/cli/sweep_table.h"
#include "experiments/harness/sweep/worker.h"
#include "experiments/harness/tuning/store.h"
#include "experiments/harness/tuning/tuner.h"
#include "experiments/results/file.h"
#include "variants/tuning.h"

enum { EAGERLY_SAVED_ROWS = 500 };
static const double SAVE_SECONDS = 2, TERMINAL_PROGRESS_SECONDS = 1, LOG_PROGRESS_SECONDS = 15;

typedef struct sweep_run {
    fp4_sweep_table table;
    fp4_sweep_series *series;
    int64_t earlier; /* how many of its rows other sweeps made */
    fp4_rows trials;
    fp4_results_file csv;
    fp4_coverage coverage;
    fp4_store_path tuned; /* the table that tune wrote last */
    int has_failed, is_terminal, shows_progress;
    double start, next_save, next_progress;
} sweep_run;

static volatile sig_atomic_t stop_signal;

static void note_signal(int number) {
    stop_signal = number;
}

/* The rows are saved first. A second signal ends the process at once. */
static void catch_signals(void) {
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGPIPE};
    for (int i = 0; i < FP4_COUNT(numbers); i++) {
        struct sigaction action = {.sa_handler = note_signal, .sa_flags = SA_RESTART}, before;
        if (numbers[i] != SIGPIPE)
            action.sa_flags |= (int)SA_RESETHAND;
        if (sigaction(numbers[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN)
            (void)sigaction(numbers[i], &action, NULL);
    }
}

/* A view of this sweep's rows. */
static fp4_rows own_rows(const sweep_run *run) {
    const fp4_rows *all = &run->series->rows;
    int64_t count = all->count - run->earlier;
    return (fp4_rows){count ? all->items + run->earlier : NULL, count, 0};
}

static void clear_progress(sweep_run *run) {
    if (run->shows_progress)
        (void)fputs("\r\033[K", stderr);
    run->shows_progress = 0;
}

/* On a terminal, one line that is rewritten. In a log, a line now and then. */
static void show_progress(sweep_run *run, double now) {
    if (now < run->next_progress || own_rows(run).count >= run->table.extent.rows)
        return;
    clear_progress(run);
    (void)fprintf(stderr, "%" PRId64 " of %" PRId64 " rows after %.0f s%s", own_rows(run).count,
                  run->table.extent.rows, now - run->start, run->is_terminal ? "" : "\n");
    run->shows_progress = run->is_terminal;
    run->next_progress = now + (run->is_terminal ? 0 : LOG_PROGRESS_SECONDS);
}

static int tunes(const sweep_run *run) {
    return run->table.options->mode == FP4_MODE_TUNE;
}

static const fp4_rows *csv_rows(const sweep_run *run) {
    return tunes(run) ? &run->trials : &run->series->rows;
}

/* Keeps the file current, in case this process is killed. */
static fp4_status save_now_and_then(sweep_run *run, double now, fp4_error *error) {
    if (now < run->next_save || run->csv.saved == csv_rows(run)->count ||
        !fp4_results_is_file(&run->csv))
        return FP4_OK;
    FP4_TRY(fp4_results_save(&run->csv, csv_rows(run), error));
    /* With no worker to take a crash, every row is saved for as long as that is cheap. */
    if (!run->table.options->in_process || tunes(run) || run->csv.saved > EAGERLY_SAVED_ROWS)
        run->next_save = now + SAVE_SECONDS + 20 * (fp4_seconds() - now);
    return FP4_OK;
}

/* Of a search's trials, only those that fail are shown. */
static fp4_status take_row(sweep_run *run, const fp4_outcome *outcome, fp4_error *error) {
    const fp4_row *row = &outcome->row;
    if (!outcome->trial || run->table.options->csv)
        FP4_TRY(fp4_rows_append(outcome->trial ? &run->trials : &run->series->rows, row, error));
    fp4_coverage_add(&run->coverage, &run->table.options->sweep.request, outcome);
    run->has_failed |= row->verdict == FP4_FAIL;
    if (!outcome->trial || row->verdict == FP4_FAIL)
        fp4_sweep_table_row(&run->table, outcome);
    if (!tunes(run) || outcome->trial || row->verdict >= FP4_FAIL)
        return FP4_OK;
    if (outcome->plugin < 0)
        return fp4_store_winner(run->table.options->tuning, row, &run->tuned, error);
    printf("    auto cannot pick a plugin, so the table is left as it was\n");
    return FP4_OK;
}

static fp4_status notify(void *context, const fp4_event *event, fp4_error *error) {
    sweep_run *run = context;
    if (event->kind != FP4_EVENT_TICK)
        clear_progress(run);
    if (event->kind == FP4_EVENT_NOTICE) {
        printf("%s\n", event->text.text);
    } else if (event->kind == FP4_EVENT_START) {
        run->table.extent = event->extent;
        fp4_sweep_table_head(&run->table);
    } else if (event->kind == FP4_EVENT_ROW) {
        FP4_TRY(take_row(run, &event->outcome, error));
    }
    const fp4_observer *listener = &run->series->listener;
    if (listener->notify)
        FP4_TRY(listener->notify(listener->context, event, error));
    (void)fflush(stdout);
    if (stop_signal)
        return fp4_fail(error, FP4_IO_ERROR, "interrupted");
    double now = fp4_seconds();
    show_progress(run, now);
    return save_now_and_then(run, now, error);
}

static int is_same_file(const char *path, const char *other) {
    struct stat a, b;
    return stat(path, &a) == 0 && stat(other, &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

/* Gives the folder, and returns the name in it. */
static const char *split_path(const char *path, char folder[FP4_MAX_PATH]) {
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    (void)snprintf(folder, FP4_MAX_PATH, "%.*s.", (int)(name - path), path);
    return name;
}

/* Neither need exist yet, and `table` may be a folder of tables. */
static int is_tuning_table(const char *path, const char *table) {
    char folder[FP4_MAX_PATH], other[FP4_MAX_PATH];
    int has_its_name = strcmp(split_path(path, folder), split_path(table, other)) == 0;
    return is_same_file(path, table) || is_same_file(folder, table) ||
           (has_its_name && is_same_file(folder, other));
}

/* Finds a bad table before the work, and hands a good one to `auto`, in the worker too. */
static fp4_status adopt_tuning(const fp4_sweep_options *options, const fp4_input_files *inputs,
                               fp4_error *error) {
    int writes = options->mode == FP4_MODE_TUNE;
    const char *path = !options->tuning && writes ? FP4_DEFAULT_TUNING : options->tuning;
    if (writes)
        FP4_TRY(fp4_store_probe(options->tuning, inputs->names, error));
    if (path && options->csv && is_tuning_table(options->csv, path))
        return fp4_fail(
            error, FP4_INVALID,
            "%s: --csv and the tuning table are the same file, or it is in their folder", path);
    if (writes || !options->tuning)
        return FP4_OK;
    fp4_tuning table = {0};
    fp4_status status = fp4_tuning_read(options->tuning, &table, error);
    fp4_tuning_free(&table);
    if (status == FP4_OK && options->tuning != fp4_tuning_user_path() &&
        setenv(FP4_TUNING_VARIABLE, options->tuning, 1) != 0)
        return fp4_fail(error, FP4_NO_MEMORY, "out of memory");
    return status;
}

fp4_status fp4_sweep_run_installed(fp4_sweep *sweep, const fp4_observer *observer,
                                   fp4_error *error) {
    fp4_variant_list known;
    fp4_status status = fp4_variant_list_installed(&known, &sweep->request, error);
    if (status == FP4_OK)
        status =
            fp4_sweep_run(sweep, &known, sweep->request.budget > 0 ? fp4_stage_tune : fp4_stage_run,
                          observer, error);
    fp4_variant_list_free(&known);
    return status;
}

static fp4_status open_outputs(sweep_run *run, fp4_input_files *inputs, fp4_error *error) {
    const fp4_sweep_options *options = run->table.options;
    FP4_TRY(fp4_request_list_inputs(&options->sweep.request, inputs, error));
    for (int i = 0; i < options->suite_count; i++)
        FP4_TRY(fp4_input_files_add(inputs, options->suites[i], error));
    FP4_TRY(adopt_tuning(options, inputs, error));
    FP4_TRY(fp4_input_files_add(inputs, options->tuning, error));
    run->csv.saved = run->earlier;
    return fp4_results_open(&run->csv, options->csv, inputs->names, error);
}

/* Says on standard error what a reader of the exit status alone would miss. */
static void conclude(sweep_run *run, fp4_status status) {
    const fp4_sweep_options *options = run->table.options;
    const fp4_request *request = &options->sweep.request;
    int is_timed = request->protocols != 0;
    fp4_line kept = fp4_results_close(&run->csv, status == FP4_OK,
                                      fp4_rows_have_measured(csv_rows(run), is_timed));
    (void)fflush(stdout);
    if (*kept.text)
        (void)fprintf(stderr, "fp4lab: %s\n", kept.text);
    if (status == FP4_OK && (options->mode == FP4_MODE_CHECK || options->mode == FP4_MODE_BENCH) &&
        fp4_coverage_print_gaps(&run->coverage, request, options->is_strict ? "" : "warning: "))
        run->has_failed |= options->is_strict;
}

static fp4_status run_sweep(sweep_run *run, fp4_sweep_options *options, fp4_error *error) {
    fp4_observer observer = {notify, run};
    catch_signals();
    fp4_status status = options->in_process
                            ? fp4_sweep_run_installed(&options->sweep, &observer, error)
                            : fp4_sweep_supervise(&options->sweep.request, run->series->worker,
                                                  options->timeout, &observer, error);
    clear_progress(run);
    fp4_error cause;
    fp4_status saving = fp4_results_save(&run->csv, csv_rows(run), &cause);
    fp4_rows rows = own_rows(run);
    if (run->table.extent.rows > 0)
        FP4_TRY(fp4_sweep_table_foot(&run->table, &rows, fp4_seconds() - run->start, error));
    if (*run->tuned.text)
        printf("wrote %s: name it with --tuning or in " FP4_TUNING_VARIABLE
               ", for auto to read it\n",
               run->tuned.text);
    if (saving != FP4_OK) {
        stop_signal = 0; /* the lost rows matter more */
        return fp4_fail(error, saving, "%s", cause.text);
    }
    if (status == FP4_OK && options->mode == FP4_MODE_RUN && rows.count > 0 &&
        rows.items->verdict == FP4_SKIPPED)
        return fp4_fail(error, FP4_UNSUPPORTED, "nothing was saved: %s", rows.items->note);
    return status;
}

int fp4_sweep_execute(fp4_sweep_options *options, fp4_sweep_series *series, fp4_error *error) {
    sweep_run run = {.table.options = options,
                     .series = series,
                     .earlier = series->rows.count,
                     .is_terminal = isatty(STDERR_FILENO),
                     .start = fp4_seconds()};
    run.next_progress =
        run.start + (run.is_terminal ? TERMINAL_PROGRESS_SECONDS : LOG_PROGRESS_SECONDS);
    fp4_input_files inputs = {0};
    fp4_status status = open_outputs(&run, &inputs, error);
    fp4_pool_free(&inputs.memory);
    if (status == FP4_OK)
        status = run_sweep(&run, options, error);
    conclude(&run, status);
    fp4_rows_free(&run.trials);
    if (stop_signal) { /* a shell's loop stops only if the command dies of the signal */
        (void)fflush(stdout);
        (void)signal(stop_signal, SIG_DFL);
        (void)raise(stop_signal);
    }
    if (status != FP4_OK)
        return FP4_EXIT_BAD_INPUT;
    return run.has_failed ? FP4_EXIT_MISMATCH : FP4_EXIT_OK;
}

int fp4_sweep_command(int argc, char **argv, fp4_sweep_mode mode, fp4_error *error) {
    fp4_sweep_options *options = NULL;
    fp4_sweep_series series = {0};
    int exit_status = FP4_EXIT_BAD_INPUT;
    if (fp4_sweep_options_parse(argc, argv, mode, &options, error) == FP4_OK)
        exit_status = fp4_sweep_execute(options, &series, error);
    fp4_rows_free(&series.rows);
    free(options);
    return exit_status;
}
