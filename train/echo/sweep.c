#include "train/echo/sweep.h"

#include "core/memory.h"

enum { CLAIM_LAGS = 5 }; /* either side: a peak's main lobe */

void sweep_place_rows(struct echo_sweep *sweep)
{
    for (struct echo_row *row = sweep->rows; row < sweep->rows + sweep->count; row++)
        circle_place(&sweep->circles[row->circle], row->azimuth_deg, row->place_m);
}

void sweep_unclaim(struct echo_sweep *sweep)
{
    for (size_t r = 0; r < sweep->count; r++)
        *sweep->rows[r].left = *sweep->rows[r].lags;
}

void sweep_claim(struct echo_sweep *sweep, const struct track *track)
{
    for (size_t r = 0; r < sweep->count; r++) {
        const int lag = lag_of(track->delay_m[r]);
        for (int i = MAX(lag - CLAIM_LAGS, 0); i <= MIN(lag + CLAIM_LAGS, ECHO_LAGS - 1); i++)
            sweep->rows[r].left->height[i] = 0;
    }
}

void sweep_predict(const struct echo_sweep *sweep, const float mirror_m[3], struct track *track)
{
    for (size_t r = 0; r < sweep->count; r++) {
        track->delay_m[r] = echo_at(mirror_m, sweep->rows[r].place_m).delay_m;
        track->weight[r] = 1;
    }
}

void sweep_snap(const struct echo_sweep *sweep, float reach_m, struct track *track)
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

struct support sweep_support(const struct echo_sweep *sweep, const float mirror_m[3], int slack_lags)
{
    struct echo echoes[ECHO_MOST_ROWS];
    for (size_t r = 0; r < sweep->count; r++)
        echoes[r] = echo_at(mirror_m, sweep->rows[r].place_m);
    struct support best = {0, 0};
    for (int late = -slack_lags; late <= slack_lags; late++) {
        float heard = 0, held = 0, square = 1e-9F;
        for (size_t r = 0; r < sweep->count; r++) {
            const float height = sweep->rows[r].left->height[lag_of(echoes[r].delay_m + (float)late / ECHO_LAGS_PER_M)];
            const float gain = height != 0 ? echoes[r].gain : 0;
            heard += gain * height;
            held += gain * smaller(height, 3); /* crossing one tall track must not make an echo */
            square += gain * gain;
        }
        if (held / sqrtf(square) > best.significance)
            best = (struct support){heard / square, held / sqrtf(square)};
    }
    return best;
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

void sweep_fit_mirror(const struct echo_sweep *sweep, const struct track *track, const float give_m[3],
                      float mirror_m[3])
{
    const float start_m[3] = {mirror_m[0], mirror_m[1], mirror_m[2]};
    for (int round = 0; round < 3; round++) {
        struct normal normal = {0};
        for (size_t i = 0; i < 3; i++) {
            normal.matrix[i][i] = TRACK_SIGMA_M * TRACK_SIGMA_M / (give_m[i] * give_m[i]);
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

bool sweep_fit_terms(const struct echo_sweep *sweep, const struct track *track, double terms[3])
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
