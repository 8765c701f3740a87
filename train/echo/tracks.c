#include "train/echo/tracks.h"

#include "core/angle.h"
#include "core/memory.h"
#include "core/random.h"

#include <assert.h>
#include <stdlib.h>

enum {
    ROW_PEAKS = 16,   /* the tallest of each row, from which tracks are proposed */
    GLANCE_ROWS = 20, /* on which a proposal is first judged */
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
    size_t glance[GLANCE_ROWS];
    const size_t glances = MIN(GLANCE_ROWS, count);
    for (size_t g = 0; g < glances; g++)
        glance[g] = (first + (7 * g % GLANCE_ROWS) * MAX(reach, glances) / GLANCE_ROWS + 1) % count;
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
        for (size_t g = 0; g < glances && (g != 6 || tried.score > 3); g++)
            tried.score += height_in_row(finder, tried.terms, glance[g]);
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
        struct echo_track track;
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

bool tracks_find(struct echo_sweep *sweep, struct echo_tracks *tracks, struct error *err)
{
    struct finder *finder = NEW(struct finder, 1, err);
    if (!finder)
        return false;
    finder->sweep = sweep;
    finder->direct_m = length_of(sweep->rows[0].place_m);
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
    free(finder);
    return true;
}
