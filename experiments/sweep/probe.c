#include "experiments/sweep/probe.h"

#include <sys/stat.h>

#include "experiments/files/output.h"

fp4_status fp4_probe_output(const char *path, fp4_error *error) {
    struct stat about;
    if (stat(path, &about) == 0 && S_ISFIFO(about.st_mode))
        return FP4_OK;
    fp4_outputs outputs = {0};
    FILE *stream = NULL;
    fp4_status status = fp4_outputs_open(&outputs, path, &stream, error);
    (void)fp4_outputs_finish(&outputs, FP4_IO_ERROR, NULL);
    return status;
}
