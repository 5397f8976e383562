#include "reference/probe.h"

#include <inttypes.h>

#include "reference/blocks.h"
#include "reference/diagnose/fault.h"
#include "reference/diagnose/readback.h"
#include "reference/float_mode.h"
#include "reference/ranges.h"
#include "support/line.h"

enum { CODE_OF_FOUR = 6, NEAR_UNIT = 8, OPERAND_B = 2, MOST_TRACED_CALLS = 4 };

/* The codes, or the scales. While one varies, the other is the same everywhere. */
typedef struct channel {
    int of_scales;
    float readings[256]; /* what each value gives */
    uint8_t values[16];  /* some whose readings are finite */
    int count;
} channel;

typedef struct prober {
    fp4_readback readback;
    uint8_t *is_live;   /* as `seen`: whether a weight and its scale arrive there */
    int64_t first_live; /* the first column that has such a place */
    channel codes, scales;
    uint8_t is_used[256]; /* by a block of the caller's weights that is not all zeros */
    fp4_probe *probe;
    fp4_pool pool;
    fp4_error *error;
} prober;

static fp4_diagnosis *add_finding(prober *job, const char *evidence) {
    fp4_diagnosis *added = &job->probe->faults[job->probe->count++];
    fp4_say(added->evidence, "one-hot activations read back %s.", evidence);
    return added;
}

/* A stride moves both codes and scales, and is reported once. */
static void add_fault(prober *job, fp4_fault fault, const char *evidence) {
    fp4_diagnosis *added = add_finding(job, evidence);
    fault.operands = OPERAND_B;
    fp4_explain_fault(&fault, job->readback.shape.format, added);
    for (const fp4_diagnosis *known = job->probe->faults; known < added; known++)
        job->probe->count -= strcmp(known->finding, added->finding) == 0;
}

/* Elsewhere the kernel reads padding, or skips that k, or stores nothing. */
static fp4_status find_live_places(prober *job) {
    fp4_readback *readback = &job->readback;
    int64_t places = readback->count * readback->shape.n;
    float *before = fp4_pool_alloc(&job->pool, places, sizeof *before, job->error);
    job->is_live = fp4_pool_alloc(&job->pool, places, 1, job->error);
    if (!before || !job->is_live)
        return FP4_NO_MEMORY;
    for (int step = 0; step < 2; step++) {
        memcpy(before, readback->seen, (size_t)places * sizeof *before);
        fp4_readback_fill(readback, CODE_OF_FOUR,
                          fp4_unit_scale(readback->shape.format) + 3 * step);
        FP4_TRY(fp4_read_back(readback, 0, readback->count, job->error));
    }
    job->first_live = -1;
    for (int64_t i = places - 1; i >= 0; i--) {
        job->is_live[i] = isfinite(before[i] - readback->seen[i]) && before[i] != readback->seen[i];
        job->first_live = job->is_live[i] ? i / readback->shape.n : job->first_live;
    }
    return FP4_OK;
}

/* What most live places give for one code under one scale, by Boyer and Moore's vote. */
static fp4_status read_uniform(prober *job, int code, int scale, float *reading) {
    fp4_readback *readback = &job->readback;
    int64_t n = readback->shape.n,
            end = fp4_min(job->first_live + readback->shape.m, readback->count), lead = 0;
    fp4_readback_fill(readback, code, scale);
    FP4_TRY(fp4_read_back(readback, job->first_live, end, job->error));
    for (int64_t i = job->first_live * n; i < end * n; i++) {
        if (!job->is_live[i])
            continue;
        *reading = lead == 0 ? readback->seen[i] : *reading;
        lead += fp4_same_value(*reading, readback->seen[i]) ? 1 : -1;
    }
    return FP4_OK;
}

static void find_used_scales(prober *job, const fp4_matrix *b) {
    int size = fp4_block_size(b->format);
    for (int64_t i = 0; i < b->rows * b->cols; i++)
        job->is_used[b->scales[i / size]] |= (fp4_code_at(b->data, i) & 7) != 0;
    for (int byte = 0; byte < 256; byte++) { /* the output must be able to show it */
        double right = 4 * fp4_scale_table(b->format)[byte];
        job->is_used[byte] &=
            fp4_same_value(fp4_round_and_move(job->readback.shape.out_type, right, 0), right);
    }
}

static fp4_status read_tables(prober *job) {
    int unit = fp4_unit_scale(job->readback.shape.format);
    for (int code = 0; code < 16; code++) {
        FP4_TRY(read_uniform(job, code, unit, &job->codes.readings[code]));
        if (isfinite(job->codes.readings[code]))
            job->codes.values[job->codes.count++] = (uint8_t)code;
    }
    job->scales.of_scales = 1;
    for (int byte = 0; byte < 256; byte++) {
        int is_near = byte >= unit - NEAR_UNIT / 2 && byte < unit + NEAR_UNIT / 2;
        if (is_near || job->is_used[byte])
            FP4_TRY(read_uniform(job, CODE_OF_FOUR, byte, &job->scales.readings[byte]));
        if (is_near && isfinite(job->scales.readings[byte]))
            job->scales.values[job->scales.count++] = (uint8_t)byte;
    }
    return FP4_OK;
}

/* A factor that nearly all codes share belongs to the scale of 1. */
static double common_factor(const channel *codes) {
    for (int code = 1; code < 8; code++) {
        double factor = fabsf(codes->readings[code]) / fp4_e2m1_value((uint8_t)code);
        int sharing = 0;
        for (int other = 0; other < 16; other++)
            sharing += other % 8 != 0 &&
                       fabsf(codes->readings[other]) == factor * fp4_e2m1_value(other & 7);
        if (sharing >= 10 && factor > 0)
            return factor;
    }
    return 1;
}

static int decodes_as(const prober *job, const double *table, const fp4_misdecoding *way) {
    const double *right = fp4_scale_table(job->readback.shape.format);
    for (int byte = 0; byte < 256; byte++)
        if (job->is_used[byte] &&
            !fp4_same_value(table[byte],
                            way ? way->value((uint8_t)byte, right[byte]) : right[byte]))
            return 0;
    return 1;
}

static void report_tables(prober *job) {
    fp4_format format = job->readback.shape.format;
    double factor = common_factor(&job->codes), codes[16], scales[256];
    int is_right = 1;
    for (int code = 0; code < 16; code++) {
        codes[code] = job->codes.readings[code] / factor;
        is_right &= codes[code] == fp4_e2m1_value((uint8_t)code);
    }
    if (!is_right)
        add_fault(job, (fp4_fault){FP4_CODE_TABLE, .table = codes}, "the value of each code");
    for (int byte = 0; byte < 256; byte++)
        scales[byte] = job->is_used[byte] ? job->scales.readings[byte] / codes[CODE_OF_FOUR]
                                          : fp4_scale_table(format)[byte];
    fp4_fault fault = {FP4_SCALE_TABLE, .table = scales};
    for (int i = 0; fp4_misdecodings[i].finding && fault.table; i++)
        if (fp4_misdecodings[i].format == format && decodes_as(job, scales, &fp4_misdecodings[i]))
            fault = (fp4_fault){FP4_MISDECODED, .number = i};
    /* Under another factor, the scales may well be right. */
    if (!decodes_as(job, scales, NULL) && (!fault.table || factor == 1))
        add_fault(job, fault, "the value of each scale byte");
}

/* Finding which listed faults give what was read back from random codes or scales. */
typedef struct matching {
    const prober *job;
    const channel *varied;
    fp4_suspect suspect;
    uint8_t *rows; /* room for two */
    fp4_fault second, found;
    int is_found;
} matching;

static int row_matches(const matching *match, const uint8_t *data, const uint8_t *scales,
                       int64_t row) {
    const fp4_readback *readback = &match->job->readback;
    for (int64_t i = 0; i < readback->count; i++) {
        int64_t k = readback->ks[i], at = i * readback->shape.n + row;
        int value = match->varied->of_scales ? scales[k / fp4_block_size(readback->shape.format)]
                                             : fp4_code_at(data, k);
        if (match->job->is_live[at] && match->varied->readings[value] != readback->seen[at])
            return 0;
    }
    return 1;
}

/* A fault that moves nothing would fit merely by leaving the wrong rows open. */
static int moves_row(const matching *match, const uint8_t *bytes, int64_t row) {
    const fp4_matrix *b = &match->suspect.matrix;
    if (match->varied->of_scales)
        return memcmp(bytes + b->cols / 2, fp4_row_scales(b, row), (size_t)fp4_row_blocks(b)) != 0;
    return memcmp(bytes, fp4_row_codes(b, row), (size_t)b->cols / 2) != 0;
}

static void try_fault(void *context, fp4_fault fault) {
    matching *match = context;
    int64_t k = match->suspect.matrix.cols, n = match->suspect.matrix.rows, known = 0;
    int is_moved = fault.kind == FP4_NO_FAULT;
    uint8_t *first = match->rows, *second = first + k;
    fp4_suspect moved = {.matrix = {match->suspect.matrix.format, 1, k, first, first + k / 2, {0}}};
    for (int64_t row = 0; row < n; row++) {
        if (match->is_found ||
            !fp4_faulty_bytes(&match->suspect, &fault, row, first, first + k / 2))
            continue;
        (void)fp4_faulty_bytes(&moved, &match->second, 0, second, second + k / 2);
        if (!row_matches(match, second, second + k / 2, row))
            return;
        known++;
        is_moved |= moves_row(match, first, row);
    }
    if (2 * known > n && is_moved) {
        match->found = fault;
        match->is_found = 1;
    }
}

static int64_t entries_of(const prober *job, const channel *varied) {
    fp4_dense_shape shape = job->readback.shape;
    return shape.k / (varied->of_scales ? fp4_block_size(shape.format) : 1);
}

/* Gives each code or scale one of the channel's values: at random, or with a `bit`, the first or
 * the last by that bit of its address. */
static void vary(const prober *job, const channel *varied, int bit) {
    const fp4_readback *readback = &job->readback;
    fp4_readback_fill(readback, varied->of_scales ? CODE_OF_FOUR : 0,
                      fp4_unit_scale(readback->shape.format));
    uint64_t state = 1;
    for (int64_t i = 0; i < readback->shape.n * entries_of(job, varied); i++) {
        state = state * UINT64_C(6364136223846793005) + 1;
        uint64_t count = (uint64_t)varied->count;
        uint8_t value =
            varied
                ->values[bit < 0 ? (state >> 40) % count : (uint64_t)(i >> bit & 1) * (count - 1)];
        if (varied->of_scales)
            readback->scales[i] = value;
        else
            readback->data[i / 2] |= (uint8_t)(value << i % 2 * 4);
    }
}

/* Spells out where each of the first `columns` takes its code or scale from, a bit a reading. A
 * place that gives neither value gets -1. */
static fp4_status trace_addresses(prober *job, const channel *varied, int64_t columns,
                                  int64_t *from) {
    fp4_readback *readback = &job->readback;
    float zero = varied->readings[varied->values[0]],
          one = varied->readings[varied->values[varied->count - 1]];
    for (int bit = 0; INT64_C(1) << bit < readback->shape.n * entries_of(job, varied); bit++) {
        vary(job, varied, bit);
        FP4_TRY(fp4_read_back(readback, 0, columns, job->error));
        for (int64_t i = 0; i < columns * readback->shape.n; i++) {
            int is_one = readback->seen[i] == one, is_zero = readback->seen[i] == zero;
            from[i] = is_one != is_zero ? from[i] | (int64_t)is_one << bit : -1;
        }
    }
    return FP4_OK;
}

/* For a layout that is not listed. The addresses count only if they predict random data too. */
static fp4_status report_addresses(prober *job, const channel *varied, int *is_explained) {
    fp4_readback *readback = &job->readback;
    int64_t n = readback->shape.n, entries = entries_of(job, varied), named = 0;
    int64_t columns = fp4_min(readback->count, MOST_TRACED_CALLS * readback->shape.m);
    int64_t *from = fp4_pool_alloc(&job->pool, columns * n, sizeof *from, job->error);
    if (!from)
        return FP4_NO_MEMORY;
    FP4_TRY(trace_addresses(job, varied, columns, from));
    vary(job, varied, -1);
    FP4_TRY(fp4_read_back(readback, 0, columns, job->error));
    char moves[FP4_SENTENCE_BYTES] = "";
    for (int64_t place = 0; place < columns * n; place++) {
        int64_t row = place / columns, i = place % columns * n + row, at = from[i];
        int64_t own = row * entries + readback->ks[place % columns] / (readback->shape.k / entries);
        if (!job->is_live[i])
            continue;
        if (at < 0 || at >= n * entries ||
            varied->readings[varied->of_scales ? readback->scales[at]
                                               : fp4_code_at(readback->data, at)] !=
                readback->seen[i])
            return FP4_OK;
        fp4_line to = fp4_linef("(%" PRId64 ", %" PRId64 ") from", row, own % entries);
        if (at == own || named == 6 || strstr(moves, to.text))
            continue;
        named++;
        fp4_say(moves, "%s %s (%" PRId64 ", %" PRId64 "),", moves, to.text, at / entries,
                at % entries);
    }
    if (named == 0)
        return FP4_OK;
    *is_explained = 1;
    fp4_diagnosis *added = add_finding(job, "the address of each");
    fp4_conclude(added, varied->of_scales ? FP4_CAUSE_SCALE_LAYOUT : FP4_CAUSE_WEIGHT_LAYOUT);
    fp4_say(added->finding, "in B, %s come from other places:%s and so on.",
            varied->of_scales ? "scales" : "codes", moves);
    return FP4_OK;
}

/* Nibbles may be out of order on top of any layout. */
static void match_listed(matching *match) {
    fp4_fault_kind last = match->varied->of_scales ? FP4_NO_FAULT : FP4_STORED_IN_GGML_ORDER;
    try_fault(match, (fp4_fault){0});
    for (fp4_fault_kind second = FP4_NO_FAULT; second <= last && !match->is_found; second++) {
        match->second.kind = second;
        fp4_list_byte_faults(&match->suspect, try_fault, match);
    }
}

static fp4_status report_layout(prober *job, const channel *varied, int *is_explained) {
    fp4_readback *readback = &job->readback;
    matching match = {job, varied,
                      .rows = fp4_pool_alloc(&job->pool, readback->shape.k, 2, job->error)};
    if (!match.rows)
        return FP4_NO_MEMORY;
    if (varied->count < 2)
        return FP4_OK;
    vary(job, varied, -1);
    FP4_TRY(fp4_read_back(readback, 0, readback->count, job->error));
    fp4_status status = fp4_suspect_open(&match.suspect, &readback->b, NULL, 0, job->error);
    if (status == FP4_OK)
        match_listed(&match);
    fp4_suspect_close(&match.suspect);
    FP4_TRY(status);
    if (!match.is_found)
        return report_addresses(job, varied, is_explained);
    *is_explained = 1;
    for (int i = 0; i < 2; i++)
        if ((i ? match.second : match.found).kind != FP4_NO_FAULT)
            add_fault(job, i ? match.second : match.found, "random weights as this predicts");
    return FP4_OK;
}

static fp4_status run_probe(prober *job, fp4_dense like, fp4_dense_kernel kernel) {
    FP4_TRY(fp4_readback_open(&job->readback, like, kernel, &job->pool, job->error));
    find_used_scales(job, like.product ? &like.product->b[0] : &like.linear->b);
    FP4_TRY(find_live_places(job));
    if (job->first_live < 0)
        return FP4_OK;
    FP4_TRY(read_tables(job));
    /* Unless every output is one weight, the readings are no tables. */
    int is_one_weight = 0, ignored = 0;
    FP4_TRY(report_layout(job, &job->codes, &is_one_weight));
    if (!is_one_weight)
        return FP4_OK;
    FP4_TRY(report_layout(job, &job->scales, &ignored));
    report_tables(job);
    return FP4_OK;
}

fp4_status fp4_probe_weights(fp4_dense like, fp4_dense_kernel kernel, fp4_probe *probe,
                             fp4_error *error) {
    FP4_DEFAULT_FLOAT_MODE;
    *probe = (fp4_probe){0};
    FP4_TRY(fp4_dense_validate(like, error));
    fp4_dense_shape shape = fp4_dense_shape_of(like);
    if (shape.sides == 2)
        return fp4_fail(error, FP4_UNSUPPORTED, "weights cannot be read back through a gate");
    if (shape.m == 0 || shape.n == 0 || shape.k == 0)
        return fp4_fail(error, FP4_INVALID, "an empty product cannot be probed");
    prober job = {.probe = probe, .error = error};
    fp4_status status = run_probe(&job, like, kernel);
    probe->calls = job.readback.calls;
    fp4_pool_free(&job.pool);
    return status;
}
