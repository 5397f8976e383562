#include "kernels/model/module.h"

#include <fcntl.h>
#include <inttypes.h>
#include <link.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/line.h"

/* The ELF ABI's way to a module's thread-local variables, from its number and an offset. The
 * loader's dlpi_tls_data stays NULL for a small library on Arm, whose code never asks this. */
void *locals_of(const size_t module_and_offset[2]) __asm__("__tls_get_addr");

typedef struct search {
    uintptr_t code;
    fp4_module found;
    size_t number;
} search;

static int visit(struct dl_phdr_info *info, size_t size, void *context) {
    (void)size;
    search *job = context;
    fp4_module module = {.path = info->dlpi_name, .base = info->dlpi_addr};
    for (int i = 0; i < info->dlpi_phnum; i++) {
        const ElfW(Phdr) *part = &info->dlpi_phdr[i];
        if (part->p_type == PT_LOAD) {
            module.start = module.bytes ? module.start : module.base + part->p_vaddr;
            module.bytes = module.base + part->p_vaddr + part->p_memsz - module.start;
        } else if (part->p_type == PT_TLS) {
            module.locals_bytes = part->p_memsz;
        }
    }
    if (job->code - module.start >= module.bytes)
        return 0;
    job->found = module;
    job->number = info->dlpi_tls_modid;
    return 1;
}

fp4_module fp4_module_of(const void *code) {
    search job = {.code = (uintptr_t)code};
    (void)dl_iterate_phdr(visit, &job);
    if (job.found.locals_bytes)
        job.found.locals = (uintptr_t)locals_of((size_t[]){job.number, 0});
    return job.found;
}

/* Leaves in `text` what the command prints, or as much as fits. */
static void capture(char *const *command, char *text, size_t size) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return;
    posix_spawn_file_actions_t actions;
    pid_t child = 0;
    int failure = posix_spawn_file_actions_init(&actions);
    if (!failure) {
        failure = posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO) ||
                  posix_spawnp(&child, command[0], &actions, NULL, command, environ);
        (void)posix_spawn_file_actions_destroy(&actions);
    }
    (void)close(ends[1]);
    size_t used = 0;
    for (ssize_t got; used + 1 < size && (got = read(ends[0], text + used, size - 1 - used)) > 0;)
        used += (size_t)got;
    text[used] = '\0';
    (void)close(ends[0]);
    if (!failure)
        (void)waitpid(child, NULL, 0);
}

/* The standard library's and the models' own headers only lead to the kernel. */
static int is_plumbing(const char *line) {
    return *line == '?' || strstr(line, "/model/") || strstr(line, "/include/");
}

void fp4_source_lines(const void *address, fp4_line *lines) {
    fp4_module module = fp4_module_of(address);
    const char *path = module.path ? module.path : "";
    char file[4096], offset[24], output[4096] = "";
    if (*path)
        (void)snprintf(file, sizeof file, "%s", path);
    else
        (void)snprintf(file, sizeof file, "/proc/%d/exe", (int)getpid());
    (void)snprintf(offset, sizeof offset, "0x%" PRIxPTR, (uintptr_t)address - 1 - module.base);
    capture((char *const[]){"addr2line", "-i", "-e", file, offset, NULL}, output, sizeof output);

    lines->text[0] = '\0';
    char *rest = output;
    for (const char *line; (line = strsep(&rest, "\n"));) {
        if (!*line || is_plumbing(line))
            continue;
        const char *slash = strrchr(line, '/'), *name = slash ? slash + 1 : line;
        *lines = fp4_linef("%s%s%.*s", lines->text, *lines->text ? " from " : "",
                           (int)strcspn(name, " "), name);
    }
    if (!*lines->text)
        *lines = fp4_linef("%s+%s", *path ? path : "the program", offset);
}
