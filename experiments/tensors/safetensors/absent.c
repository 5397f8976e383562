/* Stands in for the rest of this directory in a build without jansson. */
#include "experiments/tensors/config.h"
#include "experiments/tensors/inspect.h"
#include "experiments/tensors/safetensors.h"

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

fp4_status fp4_mark_by_tensors(fp4_pool *pool, fp4_catalog *catalog, fp4_error *error) {
    (void)pool, (void)catalog;
    return absent(error);
}

fp4_status fp4_safetensors_write_header(FILE *stream, const fp4_catalog *catalog,
                                        fp4_error *error) {
    (void)stream, (void)catalog;
    return absent(error);
}

fp4_status fp4_shards_write_index(FILE *stream, const fp4_entry *entries, int64_t count,
                                  fp4_error *error) {
    (void)stream, (void)entries, (void)count;
    return absent(error);
}

fp4_status fp4_listing_write_json(FILE *stream, const fp4_listing *listing, fp4_error *error) {
    (void)stream, (void)listing;
    return absent(error);
}

fp4_status fp4_model_config_read(fp4_pool *pool, const char *path, fp4_model_config *config,
                                 fp4_error *error) {
    (void)pool, (void)path, (void)config;
    return absent(error);
}

fp4_status fp4_model_config_write(FILE *stream, const fp4_model_config *config,
                                  const fp4_model_config_scheme *scheme, fp4_error *error) {
    (void)stream, (void)config, (void)scheme;
    return absent(error);
}

#endif
