#include "train/echo/sweep.h"

#include "core/memory.h"

void sweep_place_rows(struct echo_sweep *sweep)
{
    for (size_t r = 0; r < sweep->count; r++) {
        struct echo_row *row = &sweep->rows[r];
        circle_place(&sweep->circles[row->circle], row->azimuth_deg, row->place_m);
        sweep->x[r] = row->place_m[0], sweep->y[r] = row->place_m[1], sweep->z[r] = row->place_m[2];
        sweep->range_m[r] = length_of(row->place_m);
    }
}

void sweep_unclaim(struct echo_sweep *sweep)
{
    for (size_t r = 0; r < sweep->count; r++)
        *sweep->rows[r].left = *sweep->rows[r].lags;
}

void sweep_claim(struct echo_sweep *sweep, const struct echo_track *track, enum claim claim)
{
    for (size_t r = 0; r < sweep->count; r++) {
        const int lag = lag_of(track->delay_m[r]);
        for (int i = MAX(lag - (int)claim, 0); i <= MIN(lag + (int)claim, ECHO_LAGS - 1); i++)
            sweep->rows[r].left->height[i] = 0;
    }
}

void sweep_predict(const struct echo_sweep *sweep, const float mirror_m[3], struct echo_track *track)
{
    for (size_t r = 0; r < sweep->count; r++) {
        track->delay_m[r] = echo_at(mirror_m, sweep->rows[r].place_m).delay_m;
        track->weight[r] = 1;
    }
}

void sweep_snap(const struct echo_sweep *sweep, float reach_m, struct echo_track *track)
{
    const float reach_lags = reach_m * ECHO_LAGS_PER_M;
    const int reach = (int)(2 * reach_lags) + 1;
    for (size_t r = 0; r < sweep->count; r++) {
        const float *height = sweep->rows[r].left->height, expected = track->delay_m[r] * ECHO_LAGS_PER_M;
        const int lag = lag_of(track->delay_m[r]);
        track->weight[r] = 0;
        for (int i = MAX(lag - reach, 1); i <= MIN(lag + reach, ECHO_LAGS - 2); i++) {
            const float before = height[i - 1], top = height[i], after = height[i + 1];
            if (top <= 0 || top <= before || top < after || before == 0 || after == 0)
                continue;
            const float at = (float)i + 0.5F * (after - before) / (2 * top - before - after);
            const float off = (at - expected) / reach_lags;
            const float weight = top * top / (top * top + 6) * quick_exp(-0.5F * off * off);
            if (weight > track->weight[r]) {
                track->weight[r] = weight;
                track->delay_m[r] = at / ECHO_LAGS_PER_M;
            }
        }
    }
}

VECTORISED struct support sweep_support(const struct echo_sweep *sweep, const float mirror_m[3], int slack_lags)
{
    int32_t lags[ECHO_MOST_ROWS];
    float gains[ECHO_MOST_ROWS], heights[ECHO_MOST_ROWS];
    const size_t count = sweep->count;
    for (size_t r = 0; r < count; r++) {
        const struct echo echo = echo_from(mirror_m, sweep->x[r], sweep->y[r], sweep->z[r], sweep->range_m[r]);
        lags[r] = lag_of(echo.delay_m);
        gains[r] = echo.gain;
    }
    struct support best = {0, 0};
    for (int late = -slack_lags; late <= slack_lags; late++) {
        for (size_t r = 0; r < count; r++)
            heights[r] = sweep->rows[r].left->height[MIN(MAX(lags[r] + late, 0), ECHO_LAGS - 1)];
        float heard = 0, held = 0, square = 1e-9F;
#pragma omp simd reduction(+ : heard, held, square)
        for (size_t r = 0; r < count; r++) {
            heard += gains[r] * heights[r];
            held += gains[r] * smaller(heights[r], 3); /* crossing one tall track must not make an echo */
            square += heights[r] != 0 ? gains[r] * gains[r] : 0;
        }
        if (held / sqrtf(square) > best.significance)
            best = (struct support){heard / square, held / sqrtf(square)};
    }
    return best;
}

void sweep_shape_mirror(const struct echo_sweep *sweep, struct mirror *mirror)
{
    float *shape = mirror->shape, square = 1e-9F;
    memset(shape, 0, sizeof mirror->shape);
    for (size_t r = 0; r < sweep->count; r++) {
        const struct echo echo = echo_at(mirror->place_m, sweep->rows[r].place_m);
        for (int tap = -ECHO_SHAPE_REACH; tap <= ECHO_SHAPE_REACH; tap++) {
            const int lag = lag_of(echo.delay_m + (float)(tap * ECHO_LAGS_PER_FRAME) / ECHO_LAGS_PER_M);
            shape[ECHO_SHAPE_REACH + tap] += echo.gain * sweep->rows[r].lags->height[lag];
        }
        square += echo.gain * echo.gain;
    }
    const float top = larger(shape[ECHO_SHAPE_REACH], 3 * sqrtf(square));
    for (size_t i = 0; i < COUNT_OF(mirror->shape); i++)
        shape[i] = smaller(larger(shape[i] * larger(1 - 4 * square / (shape[i] * shape[i] + 1e-9F), 0), -top), top);
    shape[ECHO_SHAPE_REACH] = top;
    vector_scale(shape, 1 / sqrtf(vector_dot(shape, shape, COUNT_OF(mirror->shape))), COUNT_OF(mirror->shape));
}

/* Normal equations in three unknowns. They are solved many thousands of times, where LAPACK's overhead would rule. */
struct normal {
    double matrix[3][3], side[3];
};

static inline void normal_add(struct normal *normal, const double slope[3], double miss, double weight)
{
    for (size_t i = 0; i < 3; i++) {
        normal->side[i] += weight * slope[i] * miss;
        for (size_t j = 0; j < 3; j++)
            normal->matrix[i][j] += weight * slope[i] * slope[j];
    }
}

/* By Cramer's rule. */
static bool normal_solve(const struct normal *normal, double solution[3])
{
    const double(*m)[3] = normal->matrix;
    double determinant = 0;
    for (size_t i = 0; i < 3; i++) {
        const double *a = m[(i + 1) % 3], *b = m[(i + 2) % 3];
        const double across[3] = {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
        solution[i] = across[0] * normal->side[0] + across[1] * normal->side[1] + across[2] * normal->side[2];
        determinant = across[0] * m[i][0] + across[1] * m[i][1] + across[2] * m[i][2];
    }
    for (size_t i = 0; i < 3; i++)
        solution[i] /= determinant;
    return determinant > 1e-12 * m[0][0] * m[1][1] * m[2][2];
}

void sweep_fit_mirror(const struct echo_sweep *sweep, const struct echo_track *track, const float give_m[3],
                      float mirror_m[3])
{
    const float start_m[3] = {mirror_m[0], mirror_m[1], mirror_m[2]};
    for (int round = 0; round < 3; round++) {
        struct normal normal = {0};
        for (size_t i = 0; i < 3; i++) {
            normal.matrix[i][i] = ECHO_MIRROR_SIGMA_M * ECHO_MIRROR_SIGMA_M / (give_m[i] * give_m[i]);
            normal.side[i] = normal.matrix[i][i] * (start_m[i] - mirror_m[i]);
        }
        for (size_t r = 0; r < sweep->count; r++) {
            const float *source_m = sweep->rows[r].place_m;
            float path_m[3];
            vector_subtract(path_m, mirror_m, source_m, 3);
            const float length_m = length_of(path_m) + 1e-6F;
            const double slope[3] = {path_m[0] / length_m, path_m[1] / length_m, path_m[2] / length_m};
            normal_add(&normal, slope, track->delay_m[r] + length_of(source_m) - length_m, track->weight[r]);
        }
        double step_m[3];
        if (!normal_solve(&normal, step_m))
            return;
        for (size_t i = 0; i < 3; i++)
            mirror_m[i] += (float)fmax(fmin(step_m[i], 1), -1);
    }
}

bool sweep_fit_terms(const struct echo_sweep *sweep, const struct echo_track *track, double terms[3])
{
    const struct circle *circle = &sweep->circles[0];
    struct normal normal = {0};
    for (size_t r = 0; r < sweep->count; r++) {
        const float *source_m = sweep->rows[r].place_m;
        const double path_m = track->delay_m[r] + length_of(source_m);
        const double basis[3] = {1, (source_m[0] - circle->centre_m[0]) / circle->radius_m,
                                 (source_m[1] - circle->centre_m[1]) / circle->radius_m};
        if (track->weight[r] > 0)
            normal_add(&normal, basis, path_m * path_m, track->weight[r] / (path_m * path_m));
    }
    return normal_solve(&normal, terms);
}
