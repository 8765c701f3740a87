#include "train/echo/survey.h"

#include "core/angle.h"
#include "core/echo/search.h"
#include "core/quantile.h"
#include "train/echo/walls.h"

#include <stdlib.h>

static const float SHORTEST_ARM_M = 0.3F, USUAL_ARM_M = 2, LONGEST_ARM_M = 3.5F;

/* A recorded radius is a tape's, to a loudspeaker whose sound starts somewhere inside it. */
static float least_radius_m(float recorded_m)
{
    return recorded_m > 0 ? 0.95F * recorded_m : SHORTEST_ARM_M;
}

static float most_radius_m(float recorded_m)
{
    return recorded_m > 0 ? 1.05F * recorded_m : LONGEST_ARM_M;
}

/* On the first circle alone, which is then moved to where they show it to be. */
static void find_tracks(struct echo_sweep *sweep, struct echo_tracks *tracks)
{
    const float recorded_m = sweep->circles[0].radius_m;
    if (!sweep->circles_are_known)
        sweep->circles[0] = (struct circle){.radius_m = recorded_m > 0 ? recorded_m : USUAL_ARM_M};
    sweep_place_rows(sweep);
    tracks_find(sweep, tracks);
    if (!sweep->circles_are_known)
        walls_find_circle(sweep, tracks, least_radius_m(recorded_m), most_radius_m(recorded_m));
}

/* Without walls, the tracks still hold on the first circle. */
static void take_loose_mirrors(struct echo_sweep *sweep, const struct echo_tracks *tracks, struct echo_room *room)
{
    memset(room, 0, sizeof *room);
    sweep_unclaim(sweep);
    for (size_t t = 0; t < tracks->count && room->mirror_count < ECHO_MOST_MIRRORS; t++) {
        struct mirror mirror = {0};
        if (!walls_mirror_of(sweep, &tracks->items[t], mirror.place_m))
            continue;
        sweep_fit_mirror(sweep, &tracks->items[t], (float[]){1, 1, 0.1F}, mirror.place_m);
        const struct support support = sweep_support(sweep, mirror.place_m, 0);
        if (support.significance < 4.5F)
            continue;
        mirror.strength_m = support.strength_m;
        room->mirrors[room->mirror_count++] = mirror;
        struct echo_track track;
        sweep_predict(sweep, mirror.place_m, &track);
        sweep_claim(sweep, &track, CLAIM_PEAK_AND_FLANKS);
    }
}

static int by_falling_height(const void *a, const void *b)
{
    const struct mirror *first = a, *second = b;
    const float lead =
        first->strength_m / (length_of(first->place_m) + 1) - second->strength_m / (length_of(second->place_m) + 1);
    return (lead < 0) - (lead > 0);
}

/* Finds the radius and height of the sweep's last circle, whose rows begin at first, by the mirrors' echoes. */
static void place_circle(struct echo_sweep *sweep, size_t first, const struct echo_room *room)
{
    struct circle *circle = &sweep->circles[sweep->circle_count - 1], tried = sweep->circles[0];
    const float recorded_m = circle->radius_m, step_m = 0.015F, least_m = least_radius_m(recorded_m);
    const size_t stride = (sweep->count - first) / 12 + 1;
    float best = -INFINITY;
    for (int out = 0; (tried.radius_m = least_m + (float)out * step_m) <= most_radius_m(recorded_m); out++)
        for (int up = -80; up <= 80; up++) {
            tried.centre_m[2] = (float)up * step_m;
            float score = 0, source_m[3];
            for (size_t r = first; r < sweep->count; r += stride) {
                circle_place(&tried, sweep->rows[r].azimuth_deg, source_m);
                for (size_t m = 0; m < MIN(room->mirror_count, 16); m++)
                    score += smaller(
                        sweep->rows[r].lags->height[lag_of(echo_at(room->mirrors[m].place_m, source_m).delay_m)], 4);
            }
            if (score > best)
                best = score, *circle = tried;
        }
}

/* Shows only the first circles of a sweep that has total rows. */
static void limit_circles(struct echo_sweep *sweep, size_t total, size_t circles)
{
    sweep->circle_count = circles;
    for (sweep->count = 0; sweep->count < total && sweep->rows[sweep->count].circle < circles;)
        sweep->count++;
}

static bool complete_lattice(struct echo_sweep *sweep, size_t total, size_t circles, struct echo_room *room,
                             struct error *err)
{
    for (size_t c = 2; c <= circles; c++) {
        const size_t first = sweep->count;
        limit_circles(sweep, total, c);
        if (!sweep->circles_are_known)
            place_circle(sweep, first, room);
    }
    sweep_place_rows(sweep);
    if (!lattice_adjust(sweep, room, err))
        return false;
    lattice_grow(sweep, room, ECHO_MOST_BOUNCES);
    return true;
}

bool survey_room(struct echo_sweep *sweep, bool with_walls, struct echo_room *room, struct error *err)
{
    struct echo_tracks tracks;
    memset(room, 0, sizeof *room);
    const size_t total = sweep->count, circles = sweep->circle_count;
    limit_circles(sweep, total, 1);
    find_tracks(sweep, &tracks);
    if (with_walls && !walls_find(sweep, &tracks, room, err))
        return false;
    if (!echo_room_has_walls(room))
        take_loose_mirrors(sweep, &tracks, room);
    else if (!complete_lattice(sweep, total, circles, room, err))
        return false;
    for (size_t m = 0; m < room->mirror_count; m++)
        sweep_shape_mirror(sweep, &room->mirrors[m]);
    qsort(room->mirrors, room->mirror_count, sizeof *room->mirrors, by_falling_height);
    room->circle = sweep->circles[0];
    sweep->circles_are_known = true;
    return true;
}

enum { MOST_TRIALS = 30, FEW_ROWS = 60 };

static const double STRETCH_DEG = 30;

struct validator {
    struct pool pool;
    const struct echo_sweep *sweep;
    const struct lags *takes;
    const struct echo_room *room;
    struct echo_validation *validation;
    double errors_deg[MOST_TRIALS], confidences[MOST_TRIALS]; /* of the takes that were found */
};

/* A short sweep can spare less of itself, and is quicker to survey. */
static size_t fold_count(const struct echo_sweep *sweep)
{
    return sweep->count < FEW_ROWS ? 6 : 3;
}

static size_t fold_of(const struct echo_sweep *sweep, size_t row)
{
    size_t last = 0;
    while (last + 1 < sweep->count && sweep->rows[last + 1].circle == 0)
        last++;
    const double first_deg = sweep->rows[0].azimuth_deg, arc_deg = sweep->rows[last].azimuth_deg - first_deg;
    const double stretch_deg = fmin(STRETCH_DEG, (arc_deg + 1) / 6);
    return (size_t)(angle_from(0, sweep->rows[row].azimuth_deg - first_deg) / stretch_deg) % fold_count(sweep);
}

float echo_usual_unexplained(const struct echo_sweep *sweep, const struct lags *takes, const struct echo_room *room)
{
    double values[MOST_TRIALS];
    const size_t count = MIN(sweep->count, MOST_TRIALS);
    for (size_t t = 0; t < count; t++) {
        const size_t row = t * sweep->count / count;
        struct echo_spot spot = {.stretch = 0};
        memcpy(spot.place_m, sweep->rows[row].place_m, sizeof spot.place_m);
        values[t] = odds_unexplained(&takes[row], (struct mirrors){room->mirrors, room->mirror_count}, &spot);
    }
    return (float)quantile(values, count, 0.5);
}

static void record_trial(struct validator *validator, size_t row, struct find find)
{
    struct echo_validation *validation = validator->validation;
    const double error_deg = fabs(angle_turn(validator->sweep->rows[row].azimuth_deg, find.azimuth_deg));
    const bool answered = find.confidence >= ECHO_LEAST_LOG_ODDS;
    validation->asked++;
    validation->errors_deg[row] = answered ? (float)error_deg : INFINITY;
    if (answered && error_deg > 10) {
        validation->wrong++;
    } else if (answered) {
        validator->confidences[validation->found] = find.confidence;
        validator->errors_deg[validation->found++] = error_deg;
    }
}

static bool try_fold(struct validator *validator, size_t fold, struct error *err)
{
    const struct echo_sweep *sweep = validator->sweep;
    struct echo_sweep kept = *sweep;
    kept.count = 0;
    for (size_t r = 0; r < sweep->count; r++)
        if (fold_of(sweep, r) != fold)
            kept.rows[kept.count++] = sweep->rows[r];
    if (kept.count < SURVEY_LEAST_ROWS || kept.rows[SURVEY_LEAST_ROWS - 1].circle != 0)
        return true;
    const bool with_walls = echo_room_has_walls(validator->room);
    struct echo_room room;
    if (!survey_room(&kept, with_walls, &room, err))
        return false;
    room.usual_unexplained = validator->room->usual_unexplained;
    struct echo_search *search = echo_search_new(&validator->pool, &room);
    for (size_t t = 0, trials = MIN(sweep->count, MOST_TRIALS); search && t < trials; t++) {
        const size_t row = (2 * t + 1) * sweep->count / (2 * trials);
        if (fold_of(sweep, row) != fold)
            continue;
        echo_search_set_sound(search, &validator->takes[row]);
        const bool borne_out = with_walls == echo_room_has_walls(&room);
        record_trial(validator, row,
                     borne_out ? echo_search_everywhere(search, 0, false) : (struct find){.confidence = -INFINITY});
    }
    return pool_ok(&validator->pool, err);
}

bool echo_validate(const struct echo_sweep *sweep, const struct lags *takes, struct echo_room *room,
                   struct echo_validation *validation, struct error *err)
{
    *validation = (struct echo_validation){0};
    for (size_t r = 0; r < ECHO_MOST_ROWS; r++)
        validation->errors_deg[r] = NAN;
    room->usual_unexplained = echo_usual_unexplained(sweep, takes, room);
    struct validator validator = {.sweep = sweep, .takes = takes, .room = room, .validation = validation};
    bool ok = true;
    for (size_t fold = 0; ok && fold < fold_count(sweep); fold++) {
        ok = try_fold(&validator, fold, err);
        pool_release(&validator.pool);
    }
    room->usual_confidence = ECHO_LEAST_LOG_ODDS;
    if (validation->found) {
        /* A Gaussian has 90% within 1.645 deviations, but a few errors show little of its tail. */
        const double doubt = 1 + 4.0 / (double)validation->found;
        room->usual_confidence = (float)quantile(validator.confidences, validation->found, 0.5);
        room->bias_deg = (float)(quantile(validator.errors_deg, validation->found, 0.9) / 1.645 * doubt);
    }
    return ok;
}
