#include "train/echo/sweep.h"

#include "core/angle.h"
#include "core/dense.h"
#include "core/random.h"

#include <assert.h>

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
            const float at = (float)i + vector_parabola_top(height + i);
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

/* Normal equations in three unknowns. */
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

/* Leaves the solution in side. False if there is no single one. */
static bool normal_solve(struct normal *normal)
{
    return dense_solve((double *)normal->matrix, 3, normal->side, 1, &(struct error){""});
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
        if (!normal_solve(&normal))
            return;
        for (size_t i = 0; i < 3; i++)
            mirror_m[i] += (float)fmax(fmin(normal.side[i], 1), -1);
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
    const bool solved = normal_solve(&normal);
    memcpy(terms, normal.side, sizeof normal.side);
    return solved;
}

enum {
    ROW_PEAKS = 16,   /* the tallest of each row, from which tracks are proposed */
    SAMPLE_ROWS = 20, /* on which a proposal is first judged */
    SHORTLIST = 128,
    ROUNDS = 10,
    ENOUGH_ROWS = 600, /* over all rounds: a long sweep shows its tracks sooner */
};

struct proposal {
    double terms[3];
    float score;
};

struct finder {
    struct echo_sweep *sweep;
    float direct_m;
    float cosines[ECHO_MOST_ROWS], sines[ECHO_MOST_ROWS];
    float squares_m2[ECHO_MOST_ROWS][ROW_PEAKS]; /* of the peaks' paths */
    struct proposal shortlist[SHORTLIST];
    struct random random;
};

static void list_peaks(struct finder *finder, size_t r)
{
    const float *height = finder->sweep->rows[r].left->height;
    float tallest[ROW_PEAKS] = {0}, *squares_m2 = finder->squares_m2[r];
    for (size_t i = 1; i < ECHO_LAGS - 1; i++) {
        if (height[i] <= tallest[ROW_PEAKS - 1] || height[i] <= height[i - 1] || height[i] < height[i + 1])
            continue;
        size_t place = ROW_PEAKS - 1;
        for (; place > 0 && tallest[place - 1] < height[i]; place--) {
            tallest[place] = tallest[place - 1];
            squares_m2[place] = squares_m2[place - 1];
        }
        const float path_m = (float)i / ECHO_LAGS_PER_M + finder->direct_m;
        tallest[place] = height[i];
        squares_m2[place] = path_m * path_m;
    }
}

static float delay_in_row(const struct finder *finder, const double terms[3], size_t r)
{
    const float square_m2 = (float)(terms[0] + terms[1] * finder->cosines[r] + terms[2] * finder->sines[r]);
    return sqrtf(larger(square_m2, 0)) - finder->direct_m;
}

static float height_in_row(const struct finder *finder, const double terms[3], size_t r)
{
    return smaller(finder->sweep->rows[r].left->height[lag_of(delay_in_row(finder, terms, r))], 4);
}

/* A mirror's path swings by at most the circle's diameter. The allowance is for a radius that was guessed. */
static bool is_possible(const struct finder *finder, const double terms[3])
{
    const double swing_m2 = sqrt(terms[1] * terms[1] + terms[2] * terms[2]);
    return terms[0] > swing_m2 && sqrt(terms[0] + swing_m2) - sqrt(terms[0] - swing_m2) < 3 * finder->direct_m;
}

/* Tries every way to join a random peak of each of three rows, and keeps the best in *best. */
static void propose(struct finder *finder, struct proposal *best)
{
    const size_t count = finder->sweep->count;
    assert(count >= 8);
    const size_t span = 4 + (size_t)((double)(count - 4) * random_uniform(&finder->random, 0.2, 0.9));
    const bool closed = finder->sweep->rows[count - 1].azimuth_deg - finder->sweep->rows[0].azimuth_deg > 300;
    const size_t reach = closed ? span * 2 / 3 : span;
    const size_t first = random_bits(&finder->random) % (closed ? count : count - reach);
    const size_t middle = (size_t)((double)reach * random_uniform(&finder->random, 0.35, 0.65) + 0.5);
    const size_t rows[3] = {first, (first + middle) % count, (first + reach) % count};
    double dx[2], dy[2];
    for (size_t i = 0; i < 2; i++) {
        dx[i] = finder->cosines[rows[i + 1]] - finder->cosines[first];
        dy[i] = finder->sines[rows[i + 1]] - finder->sines[first];
    }
    const double determinant = dx[0] * dy[1] - dx[1] * dy[0];
    if (fabs(determinant) < 1e-4)
        return;
    size_t sample[SAMPLE_ROWS];
    const size_t samples = MIN(SAMPLE_ROWS, count);
    for (size_t g = 0; g < samples; g++)
        sample[g] = (first + (7 * g % SAMPLE_ROWS) * MAX(reach, samples) / SAMPLE_ROWS + 1) % count;
    for (size_t i = 0; i < (size_t)ROW_PEAKS * ROW_PEAKS * ROW_PEAKS; i++) {
        const double at = finder->squares_m2[first][i % ROW_PEAKS];
        const double rise[2] = {finder->squares_m2[rows[1]][i / ROW_PEAKS % ROW_PEAKS] - at,
                                finder->squares_m2[rows[2]][i / ROW_PEAKS / ROW_PEAKS] - at};
        struct proposal tried = {
            {0, (rise[0] * dy[1] - rise[1] * dy[0]) / determinant, (rise[1] * dx[0] - rise[0] * dx[1]) / determinant},
            0};
        tried.terms[0] = at - tried.terms[1] * finder->cosines[first] - tried.terms[2] * finder->sines[first];
        if (!is_possible(finder, tried.terms))
            continue;
        for (size_t g = 0; g < samples && (g != 6 || tried.score > 3); g++)
            tried.score += height_in_row(finder, tried.terms, sample[g]);
        if (tried.score > best->score)
            *best = tried;
    }
}

/* An echo by way of the floor or the ceiling may be plainer than that of the wall alone, whose mirror is level. */
static void propose_parent(const struct finder *finder, const struct echo_track *child, struct proposal *parent)
{
    double *terms = parent->terms;
    const double square_m2 = finder->direct_m * finder->direct_m;
    if (sweep_fit_terms(finder->sweep, child, terms))
        terms[0] = square_m2 + (terms[1] * terms[1] + terms[2] * terms[2]) / (4 * square_m2);
    else
        *parent = (struct proposal){0};
}

static void trace(const struct finder *finder, const double terms[3], float reach_m, struct echo_track *track)
{
    for (size_t r = 0; r < finder->sweep->count; r++)
        track->delay_m[r] = delay_in_row(finder, terms, r);
    if (reach_m > 0)
        sweep_snap(finder->sweep, reach_m, track);
}

static void score(const struct finder *finder, struct proposal *proposal)
{
    proposal->score = 0;
    for (size_t r = 0; r < finder->sweep->count; r++)
        proposal->score += height_in_row(finder, proposal->terms, r);
}

static void refine(const struct finder *finder, struct proposal *proposal)
{
    static const float reaches_m[] = {0.02F, 0.02F, 0.015F, 0.01F, 0.01F};
    struct proposal tried = *proposal;
    score(finder, proposal);
    for (size_t i = 0; i < COUNT_OF(reaches_m); i++) {
        struct echo_track track = {0};
        trace(finder, tried.terms, reaches_m[i], &track);
        if (!sweep_fit_terms(finder->sweep, &track, tried.terms))
            return;
        score(finder, &tried);
        if (tried.score > proposal->score)
            *proposal = tried;
    }
}

/* Takes the shortlist's tracks, the plainest first, each from the peaks that those before it leave. */
static void accept(struct finder *finder, struct echo_tracks *tracks)
{
    const float rows = (float)finder->sweep->count, least = 6 * sqrtf(rows); /* the best of millions by chance */
    while (tracks->count < ECHO_MOST_TRACKS) {
        struct proposal *best = finder->shortlist;
        for (struct proposal *p = finder->shortlist; p < finder->shortlist + SHORTLIST; p++) {
            if (p->score >= least)
                score(finder, p);
            best = p->score > best->score ? p : best;
        }
        if (best->score < least)
            return;
        struct echo_track claimed;
        trace(finder, best->terms, 0.01F, &tracks->items[tracks->count]);
        tracks->heights[tracks->count++] = best->score / rows;
        trace(finder, best->terms, 0, &claimed);
        sweep_claim(finder->sweep, &claimed, CLAIM_PEAK_AND_FLANKS);
    }
}

void tracks_find(struct echo_sweep *sweep, struct echo_tracks *tracks)
{
    struct finder *finder = &(struct finder){sweep, .direct_m = length_of(sweep->rows[0].place_m)};
    for (size_t r = 0; r < sweep->count; r++) {
        finder->cosines[r] = (float)cos(sweep->rows[r].azimuth_deg * RAD_PER_DEG);
        finder->sines[r] = (float)sin(sweep->rows[r].azimuth_deg * RAD_PER_DEG);
    }
    size_t earlier = tracks->count = 0; /* found before the last round */
    sweep_unclaim(sweep);
    for (size_t round = 0; round < ROUNDS && tracks->count < ECHO_MOST_TRACKS && round * sweep->count < ENOUGH_ROWS;
         round++) {
        for (size_t r = 0; r < sweep->count; r++)
            list_peaks(finder, r);
        for (struct proposal *p = finder->shortlist; p < finder->shortlist + SHORTLIST; p++) {
            *p = (struct proposal){0};
            if (p < finder->shortlist + tracks->count - earlier)
                propose_parent(finder, &tracks->items[earlier + (size_t)(p - finder->shortlist)], p);
            else
                propose(finder, p);
            refine(finder, p);
        }
        earlier = tracks->count;
        accept(finder, tracks);
    }
}
