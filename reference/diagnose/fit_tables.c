/* Fitting a table to the output by least squares: the value of each code, that of each scale byte,
 * or how often each stretch of K counts. An output is linear in such a table, unless two operands
 * share it or there is a gate; a few Gauss-Newton steps cover those. */
#include "reference/blocks.h"
#include "reference/diagnose/replay.h"
#include "reference/envelope.h"

enum { MOST_UNKNOWNS = 256, MOST_STRETCHES = 64, MOST_SAMPLES = 1024, NONLINEAR_STEPS = 6 };

typedef double equations[MOST_UNKNOWNS][MOST_UNKNOWNS];

typedef struct fitting {
    const fp4_scene *scene;
    int64_t samples[MOST_SAMPLES];
    int sample_count;
    float *rows[3]; /* of each operand, under the table so far, with room for scratch */
    double (*normal)[MOST_UNKNOWNS];
    double right_side[MOST_UNKNOWNS];
    fp4_fault fault;
    double *table;
    int unknowns;
} fitting;

static double right_entry(const fitting *job, int i) {
    if (job->fault.kind == FP4_CODE_TABLE)
        return fp4_e2m1_value((uint8_t)i);
    return job->fault.kind == FP4_SCALE_TABLE
               ? fp4_scale_table(job->scene->suspects[1].matrix.format)[i]
               : 1;
}

/* Adds how a sum changes with each entry, through one operand, whose values meet `others`. */
static void add_slopes(const fitting *job, int operand, int64_t row, const float *others,
                       double factor, double *slopes) {
    const fp4_matrix *matrix = &job->scene->suspects[operand].matrix;
    if (!(job->fault.operands & 1 << operand))
        return;
    const double *scale_values = fp4_scale_table(matrix->format);
    const uint8_t *codes = fp4_row_codes(matrix, row);
    int64_t size = fp4_block_size(matrix->format);
    for (int64_t first = 0; first < matrix->cols; first += size) {
        uint8_t byte = fp4_row_scales(matrix, row)[first / size];
        double scale = scale_values[byte] * factor, dot = 0;
        for (int64_t k = first; k < first + size; k++) {
            if (job->fault.kind == FP4_CODE_TABLE)
                slopes[fp4_code_at(codes, k)] += scale * others[k];
            dot += fp4_doubled_codes[fp4_code_at(codes, k)] / 2.0 * others[k];
        }
        if (job->fault.kind == FP4_SCALE_TABLE)
            slopes[byte] += dot * factor;
        if (job->fault.kind == FP4_K_WEIGHTS)
            slopes[first / job->fault.end] += dot * scale;
    }
}

/* An output under the table so far, with its slopes. */
static fp4_estimate predict(const fitting *job, int64_t row, int64_t col, double *slopes) {
    static const fp4_fault none = {0};
    const fp4_scene *scene = job->scene;
    fp4_estimate sums[2] = {{0, 0}, {0, 0}};
    double factors[2] = {0, 0};
    for (int i = 0; i < scene->operands; i++)
        (void)fp4_faulty_values(&scene->suspects[i],
                                job->fault.operands & 1 << i ? &job->fault : &none, i ? col : row,
                                (uint8_t *)(job->rows[i] + scene->k), job->rows[i]);
    for (int side = 0; side < scene->operands - 1; side++) {
        factors[side] = fp4_dense_factor(scene->dense, side, col);
        sums[side] =
            fp4_honest_output(fp4_summarize(job->rows[0], job->rows[1 + side], scene->k, 0),
                              factors[side], fp4_dense_bias(scene->dense, col));
    }
    fp4_estimate output = sums[0];
    if (scene->operands == 3) {
        double x = sums[0].value, sigmoid = 1 / (1 + exp(-x));
        double by_x = sigmoid * (1 + x * (1 - sigmoid)) * sums[1].value, by_y = x * sigmoid;
        output = (fp4_estimate){by_y * sums[1].value,
                                fabs(by_x) * sums[0].error + fabs(by_y) * sums[1].error};
        factors[0] *= by_x;
        factors[1] *= by_y;
    }
    for (int side = 0; side < scene->operands - 1; side++) {
        add_slopes(job, 0, row, job->rows[1 + side], factors[side], slopes);
        add_slopes(job, 1 + side, col, job->rows[0], factors[side], slopes);
    }
    return output;
}

/* Each output counts by how well it is known. While the table is still far off, outputs that happen
 * to be small would count for too much, so `floor` limits that. Returns whether it counted. */
static int add_equation(fitting *job, int64_t index, double floor) {
    const fp4_scene *scene = job->scene;
    double slopes[MOST_UNKNOWNS] = {0}, got = fp4_scene_got(scene, index);
    fp4_estimate output = predict(job, index / scene->n, index % scene->n, slopes);
    double noise =
        (fp4_round_and_move(scene->type, fabs(got), 1) - fabs(got)) / 2 + output.error + floor;
    double weight = 1 / (noise * noise);
    if (!isfinite(got - output.value) || !isfinite(weight))
        return 0;
    for (int i = 0; i < job->unknowns; i++) {
        job->right_side[i] += weight * slopes[i] * (got - output.value);
        for (int j = 0; slopes[i] != 0 && j < job->unknowns; j++)
            job->normal[i][j] += weight * slopes[i] * slopes[j];
    }
    return 1;
}

/* Inverts the rows and columns in `used`, in place. The matrix is positive definite, or else the
 * data does not determine the table, and the result is 0. */
static int invert(double (*matrix)[MOST_UNKNOWNS], const int *used, int count) {
    double diagonal[MOST_UNKNOWNS];
    for (int p = 0; p < count; p++)
        diagonal[p] = matrix[used[p]][used[p]];
    for (int p = 0; p < count; p++) {
        double *pivot_row = matrix[used[p]], pivot = pivot_row[used[p]];
        if (!(pivot > 0x1p-44 * diagonal[p]))
            return 0;
        pivot_row[used[p]] = 1;
        for (int j = 0; j < count; j++)
            pivot_row[used[j]] /= pivot;
        for (int i = 0; i < count; i++) {
            double *other = matrix[used[i]], times = other[used[p]];
            if (i == p)
                continue;
            other[used[p]] = 0;
            for (int j = 0; j < count; j++)
                other[used[j]] -= times * pivot_row[used[j]];
        }
    }
    return 1;
}

/* Moves the table to the solution, and leaves its covariance in `normal`. Returns 0 if there is
 * none. */
static int take_step(fitting *job, double floor) {
    int used[MOST_UNKNOWNS], count = 0, counted = 0;
    memset(job->right_side, 0, sizeof job->right_side);
    for (int i = 0; i < job->unknowns; i++)
        memset(job->normal[i], 0, (size_t)job->unknowns * sizeof(double));
    for (int i = 0; i < job->sample_count; i++)
        counted += add_equation(job, job->samples[i], floor);
    for (int i = 0; i < job->unknowns; i++)
        if (job->normal[i][i] > 0)
            used[count++] = i;
    if (counted < 2 * count + 8 || !invert(job->normal, used, count))
        return 0;
    for (int i = 0; i < count; i++)
        for (int j = 0; j < count; j++)
            job->table[used[i]] += job->normal[used[i]][used[j]] * job->right_side[used[j]];
    return 1;
}

/* An entry is right unless the data says otherwise, and then as simple as the data allows. The
 * noise was overstated, so this is over five standard deviations. Returns whether any is not right.
 */
static int round_table(const fitting *job) {
    int is_changed = 0;
    for (int i = 0; i < job->unknowns; i++) {
        double right = right_entry(job, i), reach = 3 * sqrt(job->normal[i][i]),
               *entry = &job->table[i];
        if (!(fabs(*entry - right) > reach)) {
            *entry = right;
        } else {
            *entry = fp4_simplest_between(*entry - reach, *entry + reach, 2);
            is_changed = 1;
        }
    }
    return is_changed;
}

static int fit(fitting *job) {
    const fp4_scene *scene = job->scene;
    double squares = 0;
    for (int i = 0; i < job->sample_count; i++) {
        double got = fp4_scene_got(scene, job->samples[i]);
        squares += isfinite(got) ? got * got : 0;
    }
    for (int i = 0; i < job->unknowns; i++)
        job->table[i] = right_entry(job, i);
    int is_linear = scene->operands == 2 && job->fault.operands != 3;
    for (int step = is_linear ? NONLINEAR_STEPS - 1 : 0; step < NONLINEAR_STEPS; step++)
        if (!take_step(job, step < NONLINEAR_STEPS - 2 ? sqrt(squares / job->sample_count) : 0))
            return 0;
    return round_table(job);
}

/* Some of the wrong outputs, and the rest spread over all by steps of the golden ratio. */
static void choose_samples(fitting *job) {
    const fp4_scene *scene = job->scene;
    int64_t outputs = scene->m * scene->n;
    int64_t wanted = fp4_min(fp4_max((1 << 20) / scene->k, 256), MOST_SAMPLES);
    int count = outputs > wanted ? fp4_scene_witnesses(scene, (int)wanted / 4, job->samples) : 0;
    for (; count < fp4_min(wanted, outputs); count++)
        job->samples[count] = outputs > wanted
                                  ? (int64_t)(fmod(count * 0.6180339887498949, 1) * (double)outputs)
                                  : count;
    job->sample_count = count;
}

/* NaN has no least squares, but a scale byte that is read as NaN lies in just the rows that give
 * it. Returns that byte, or -1. Among few rows, some byte would do so by chance. */
static int byte_behind_nans(const fp4_scene *scene, int operand) {
    const fp4_matrix *matrix = &scene->suspects[operand].matrix;
    uint8_t is_cleared[256] = {0};
    int64_t nans = 0;
    double ways = 1; /* to choose that many rows */
    for (int64_t row = 0; matrix->data && row < matrix->rows; row++) {
        uint8_t is_present[256] = {0};
        int is_nan = isnan(fp4_scene_got(scene, operand ? row : row * scene->n)) != 0;
        for (int64_t i = 0; i < fp4_row_blocks(matrix); i++)
            is_present[fp4_row_scales(matrix, row)[i]] = 1;
        for (int byte = 0; byte < 256; byte++)
            is_cleared[byte] |= is_present[byte] != is_nan;
        nans += is_nan;
    }
    for (int64_t i = 0; i < fp4_min(nans, matrix->rows - nans); i++)
        ways *= (double)(matrix->rows - i) / (double)(i + 1);
    const uint8_t *found = memchr(is_cleared, 0, sizeof is_cleared);
    return found && ways > 1e4 ? (int)(found - is_cleared) : -1;
}

static fp4_status fit_nans(const fp4_scene *scene, fp4_pool *pool, fp4_fault_visitor visit,
                           void *context, fp4_error *error) {
    for (int operand = 0; operand < 2; operand++) {
        int byte = byte_behind_nans(scene, operand);
        double *table = fp4_pool_alloc(pool, 256, sizeof *table, error);
        if (!table)
            return FP4_NO_MEMORY;
        if (byte < 0)
            continue;
        memcpy(table, fp4_scale_table(scene->suspects[operand].matrix.format), 256 * sizeof *table);
        table[byte] = NAN;
        visit(context, (fp4_fault){FP4_SCALE_TABLE, .table = table, .operands = 1 << operand});
    }
    return FP4_OK;
}

fp4_status fp4_fit_tables(const fp4_scene *scene, fp4_pool *pool, fp4_fault_visitor visit,
                          void *context, fp4_error *error) {
    static const fp4_fault_kind kinds[] = {FP4_CODE_TABLE, FP4_SCALE_TABLE, FP4_K_WEIGHTS};
    fitting job = {.scene = scene, .normal = fp4_pool_alloc(pool, 1, sizeof(equations), error)};
    float *rows = fp4_pool_alloc(pool, 6 * scene->k, sizeof *rows, error);
    if (!job.normal || !rows)
        return FP4_NO_MEMORY;
    for (int64_t i = 0; i < 3; i++)
        job.rows[i] = rows + 2 * i * scene->k;
    choose_samples(&job);
    int64_t stretch = fp4_block_size(scene->suspects[1].matrix.format);
    while (stretch * MOST_STRETCHES < scene->k)
        stretch *= 2;
    const int unknowns[] = {16, 256, (int)fp4_divide_up(scene->k, stretch)};
    int every_b = scene->operands == 3 ? 6 : 2;
    for (int i = 0; i < FP4_COUNT(kinds); i++) {
        for (const int *operands = fp4_scene_operand_sets(scene); *operands; operands++) {
            int of_bs = *operands & 6;
            if ((of_bs && of_bs != every_b) ||
                (*operands & 1 && (kinds[i] == FP4_K_WEIGHTS || !scene->suspects[0].matrix.data)))
                continue;
            job.unknowns = unknowns[i];
            job.table = fp4_pool_alloc(pool, job.unknowns, sizeof *job.table, error);
            if (!job.table)
                return FP4_NO_MEMORY;
            job.fault = (fp4_fault){kinds[i], .first = scene->k, .end = stretch, .table = job.table,
                                    .operands = *operands};
            if (fit(&job))
                visit(context, job.fault);
        }
    }
    return fit_nans(scene, pool, visit, context, error);
}
