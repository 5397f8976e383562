/* Stands in for the rest of this directory in a build without jansson. */
#include "experiments/files/safetensors.h"

#ifndef FP4_HAVE_JANSSON

static fp4_status absent(fp4_error *error) {
    return fp4_fail(error, FP4_UNSUPPORTED,
                    "this build lacks jansson, which safetensors files need; run 'make setup', "
                    "then 'make'");
}

fp4_status fp4_safetensors_parse(fp4_pool *pool, fp4_mapping file, fp4_catalog *catalog,
                                 fp4_error *error) {
    (void)pool, (void)file, (void)catalog;
    return absent(error);
}

fp4_status fp4_shards_read(fp4_pool *pool, const char *path, fp4_mapping index, const char *wanted,
                           fp4_catalog *catalog, fp4_error *error) {
    (void)pool, (void)path, (void)index, (void)wanted, (void)catalog;
    return absent(error);
}

fp4_status fp4_safetensors_write_header(FILE *stream, const fp4_catalog *catalog,
                                        fp4_error *error) {
    (void)stream, (void)catalog;
    return absent(error);
}

#endif
