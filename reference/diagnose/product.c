/* Diagnosing a product: setting the scene, and what to say when no fault can be replayed. */
#include <inttypes.h>

#include "reference/diagnose/replay.h"
#include "reference/float_mode.h"
#include "support/parallel.h"

static int is_constant(const fp4_scene *scene, const void *c) {
    for (int64_t i = 1; i < scene->m * scene->n; i++)
        if (fp4_load_bits(scene->type, c, i) != fp4_load_bits(scene->type, c, 0))
            return 0;
    return scene->m * scene->n > 1;
}

/* Zeros may have either sign. */
static int is_blank(const fp4_scene *scene) {
    int is_nan = isnan(fp4_scene_got(scene, 0));
    for (int64_t i = 0; i < scene->m * scene->n; i++)
        if (is_nan ? !isnan(fp4_scene_got(scene, i)) : fp4_scene_got(scene, i) != 0)
            return 0;
    return scene->m * scene->n > 1;
}

/* Many faults can turn everything into 0 or NaN, so no replay tells them apart. Where there is a
 * tensor scale, one that was never set is by far the commonest. */
static void explain_blank(const fp4_scene *scene, fp4_diagnosis *diagnosis) {
    float value = fp4_scene_got(scene, 0);
    int has_scale = 0;
    for (int i = 0; i < scene->operands; i++)
        has_scale |= scene->suspects[i].matrix.tensor_scale.scaling != FP4_UNSCALED;
    fp4_explain_pattern(scene, diagnosis);
    if (!has_scale || (isnan(value) && fp4_is_fill(scene->type, scene->got, 0)))
        return;
    fp4_conclude(diagnosis, FP4_CAUSE_GLOBAL_SCALE);
    const char *name = isnan(value) ? "NaN" : "0";
    fp4_say(diagnosis->finding, "a tensor scale is %s, as when it was never loaded or calibrated.",
            name);
    fp4_say(diagnosis->evidence, "every output is %s.", name);
    fp4_say(diagnosis->alternative, "if C held %s before, it was never stored.", name);
    fp4_say(diagnosis->advice, "Print the tensor scales that the kernel gets.");
}

/* Scales that come wholly from padding blank the same edge of C as a grid that is too small. */
static void prefer_unwritten(const fp4_scene *scene, fp4_diagnosis *diagnosis) {
    fp4_diagnosis simpler = {0};
    fp4_explain_pattern(scene, &simpler);
    fp4_say(simpler.alternative, "%s", diagnosis->finding);
    if (simpler.cause == FP4_CAUSE_UNWRITTEN)
        *diagnosis = simpler;
}

/* One wrong number, however often it is repeated, fits any fault that has a parameter. */
static void explain_constant(const fp4_scene *scene, fp4_diagnosis *diagnosis) {
    if (diagnosis->cause == FP4_CAUSE_NONE) {
        fp4_say(diagnosis->finding, "every output is %g, and should be %g.",
                fp4_scene_got(scene, 0), fp4_load(scene->type, scene->exact, 0));
        fp4_say(diagnosis->evidence, "one number cannot tell faults apart.");
    }
    fp4_conclude(diagnosis, FP4_CAUSE_AMBIGUOUS);
}

static fp4_status investigate(const fp4_scene *scene, fp4_diagnosis *diagnosis, fp4_error *error) {
    if (scene->wrong && is_blank(scene)) {
        explain_blank(scene, diagnosis);
        return FP4_OK;
    }
    FP4_TRY(fp4_search_faults(scene, diagnosis, error));
    if (diagnosis->cause == FP4_CAUSE_SCALE_LAYOUT && scene->wrong)
        prefer_unwritten(scene, diagnosis);
    int is_filled = diagnosis->cause == FP4_CAUSE_NONE && fp4_is_fill(scene->type, scene->got, 0);
    if (scene->wrong && is_constant(scene, scene->exact) && is_constant(scene, scene->got) &&
        !is_filled)
        explain_constant(scene, diagnosis);
    if (diagnosis->cause != FP4_CAUSE_NONE)
        return FP4_OK;
    if (scene->wrong) {
        fp4_explain_pattern(scene, diagnosis);
        if (diagnosis->cause == FP4_CAUSE_UNKNOWN)
            (void)fp4_find_misplaced(scene, diagnosis);
        return FP4_OK;
    }
    fp4_conclude(diagnosis, FP4_CAUSE_SUMMATION_ORDER);
    fp4_say(diagnosis->finding,
            "no fault was found: every output is within the bound for f32 sums.");
    fp4_say(diagnosis->evidence,
            "%" PRId64 " of %" PRId64
            " outputs differ from the exact ones, and no known fault predicts them.",
            scene->differing, scene->m * scene->n);
    return FP4_OK;
}

static fp4_status open_suspects(fp4_scene *scene, fp4_error *error) {
    const fp4_product_case *operands = scene->given->operands;
    const fp4_product *product = operands ? &operands->product : scene->dense.product;
    for (int i = 0; product && i < scene->operands; i++)
        FP4_TRY(fp4_suspect_open(&scene->suspects[i], i ? &product->b[i - 1] : &product->a,
                                 operands ? &operands->floats[i] : NULL,
                                 operands ? operands->recipe : 0, error));
    if (product)
        return FP4_OK;
    const fp4_linear *linear = scene->dense.linear;
    scene->suspects[0] = (fp4_suspect){
        .matrix = {linear->b.format, scene->m, scene->k, .tensor_scale = linear->a_scale},
        .floats = linear->a};
    FP4_TRY(fp4_suspect_open(&scene->suspects[1], &linear->b, NULL, 0, error));
    scene->suspects[1].banded = linear->bands.count ? linear : NULL;
    return FP4_OK;
}

static fp4_status examine(fp4_scene *scene, fp4_expected *expected, fp4_diagnosis *diagnosis,
                          fp4_error *error) {
    scene->exact = fp4_expected_values(expected);
    for (int64_t i = 0; i < scene->m * scene->n; i++)
        scene->differing += fp4_scene_differs(scene, i);
    if (!scene->differing)
        return FP4_OK;
    FP4_TRY(fp4_expected_envelope(expected, &scene->bounds, error));
    for (int64_t i = 0; i < scene->m * scene->n; i++)
        scene->wrong += fp4_scene_is_wrong(scene, i);
    FP4_TRY(open_suspects(scene, error));
    return investigate(scene, diagnosis, error);
}

fp4_status fp4_diagnose_dense(const fp4_dense_case *given, int threads, fp4_diagnosis *diagnosis,
                              fp4_error *error) {
    FP4_DEFAULT_FLOAT_MODE;
    fp4_dense dense = given->dense;
    FP4_TRY(fp4_dense_validate(dense, error));
    fp4_dense_shape shape = fp4_dense_shape_of(dense);
    fp4_scene scene = {.dense = dense,
                       .operands = 1 + shape.sides,
                       .m = shape.m,
                       .n = shape.n,
                       .k = shape.k,
                       .type = shape.out_type,
                       .got = given->got,
                       .given = given,
                       .threads = fp4_thread_count(threads)};
    if (scene.m == 0 || scene.n == 0 || scene.k == 0)
        return fp4_fail(error, FP4_INVALID, "an empty product cannot be diagnosed");
    *diagnosis = (fp4_diagnosis){.finding = "every output is the exact one."};
    fp4_expected *expected = NULL;
    FP4_TRY(fp4_dense_expected_create(dense, threads, &expected, error));
    fp4_status status = examine(&scene, expected, diagnosis, error);
    for (int i = 0; i < scene.operands; i++)
        fp4_suspect_close(&scene.suspects[i]);
    fp4_expected_destroy(expected);
    return status;
}

fp4_status fp4_diagnose_product(const fp4_product_case *given, int threads,
                                fp4_diagnosis *diagnosis, fp4_error *error) {
    fp4_dense_case dense = {.dense.product = &given->product, .got = given->got, .operands = given};
    return fp4_diagnose_dense(&dense, threads, diagnosis, error);
}

fp4_status fp4_diagnose_linear(const fp4_linear *linear, const void *got, int threads,
                               fp4_diagnosis *diagnosis, fp4_error *error) {
    return fp4_diagnose_dense(&(fp4_dense_case){.dense.linear = linear, .got = got}, threads,
                              diagnosis, error);
}
