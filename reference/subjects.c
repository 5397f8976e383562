/* The two dense products as subjects of judging. */
#include "reference/gemm.h"
#include "reference/subject.h"

static fp4_status wrong_problem(fp4_error *error) {
    return fp4_fail(error, FP4_INVALID, "the replay is for another kind of product");
}

static fp4_status compute_product(const void *problem, void *values, int threads,
                                  fp4_error *error) {
    return fp4_gemm(problem, values, threads, error);
}

static fp4_status envelop_product(const void *problem, const fp4_envelope *envelope, int threads,
                                  fp4_error *error) {
    return fp4_product_envelope(problem, envelope, threads, error);
}

fp4_status fp4_expected_create(const fp4_product *product, int threads, fp4_expected **expected,
                               fp4_error *error) {
    *expected = NULL;
    FP4_TRY(fp4_product_validate(product, error));
    fp4_subject subject = {.problem = product,
                           .problem_bytes = sizeof *product,
                           .rows = product->a.rows,
                           .cols = product->b[0].rows,
                           .type = product->out_type,
                           .format = product->a.format,
                           .multiplies = (product->a.cols + 64) * (product->gated ? 2 : 1),
                           .compute = compute_product,
                           .envelop = envelop_product};
    return fp4_subject_expected(&subject, threads, expected, error);
}

static float replay_product(const void *context, const void *problem, int64_t row, int64_t col) {
    const fp4_replay *replay = context;
    return replay->at(replay->context, problem, row, col);
}

fp4_status fp4_judge(fp4_expected *expected, const void *got, const fp4_replay *replay,
                     fp4_judgement *judgement, fp4_error *error) {
    if (!replay || !replay->at)
        return fp4_subject_judge(expected, got, NULL, judgement, error);
    if (fp4_expected_subject(expected)->compute != compute_product)
        return wrong_problem(error);
    fp4_subject_replay any = {replay_product, replay, replay->tile_rows, replay->tile_cols,
                              replay->unconfirmed};
    return fp4_subject_judge(expected, got, &any, judgement, error);
}

static fp4_status compute_linear(const void *problem, void *values, int threads, fp4_error *error) {
    return fp4_linear_gemm(problem, values, threads, error);
}

static fp4_status envelop_linear(const void *problem, const fp4_envelope *envelope, int threads,
                                 fp4_error *error) {
    return fp4_linear_envelope(problem, envelope, threads, error);
}

fp4_status fp4_linear_expected_create(const fp4_linear *linear, int threads,
                                      fp4_expected **expected, fp4_error *error) {
    *expected = NULL;
    FP4_TRY(fp4_linear_validate(linear, error));
    fp4_subject subject = {.problem = linear,
                           .problem_bytes = sizeof *linear,
                           .rows = linear->a.rows,
                           .cols = linear->b.rows,
                           .type = linear->out_type,
                           .format = linear->b.format,
                           .multiplies = linear->a.cols + 64,
                           .compute = compute_linear,
                           .envelop = envelop_linear};
    return fp4_subject_expected(&subject, threads, expected, error);
}

static float replay_linear(const void *context, const void *problem, int64_t row, int64_t col) {
    const fp4_linear_replay *replay = context;
    return replay->at(replay->context, problem, row, col);
}

fp4_status fp4_linear_judge(fp4_expected *expected, const void *got,
                            const fp4_linear_replay *replay, fp4_judgement *judgement,
                            fp4_error *error) {
    if (!replay || !replay->at)
        return fp4_subject_judge(expected, got, NULL, judgement, error);
    if (fp4_expected_subject(expected)->compute != compute_linear)
        return wrong_problem(error);
    fp4_subject_replay any = {replay_linear, replay, replay->tile_rows, replay->tile_cols,
                              replay->unconfirmed};
    return fp4_subject_judge(expected, got, &any, judgement, error);
}
