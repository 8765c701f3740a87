#include "train/echo/survey.h"

#include "core/memory.h"
#include "train/echo/lattice.h"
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

/* On the first circle alone. */
static bool find_walls(struct echo_sweep *sweep, bool with_walls, struct echo_tracks *tracks, struct echo_room *room,
                       struct error *err)
{
    const float recorded_m = sweep->circles[0].radius_m;
    if (!sweep->circles_are_known)
        sweep->circles[0] = (struct circle){.radius_m = recorded_m > 0 ? recorded_m : USUAL_ARM_M};
    sweep_place_rows(sweep);
    if (!tracks_find(sweep, tracks, err))
        return false;
    if (!sweep->circles_are_known)
        walls_find_circle(sweep, tracks, least_radius_m(recorded_m), most_radius_m(recorded_m));
    return !with_walls || walls_find(sweep, tracks, room, err);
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

static bool survey(struct echo_sweep *sweep, bool with_walls, struct echo_tracks *tracks, struct echo_room *room,
                   struct error *err)
{
    const size_t total = sweep->count, circles = sweep->circle_count;
    limit_circles(sweep, total, 1);
    if (!find_walls(sweep, with_walls, tracks, room, err))
        return false;
    if (!echo_room_has_walls(room))
        take_loose_mirrors(sweep, tracks, room);
    else if (!complete_lattice(sweep, total, circles, room, err))
        return false;
    for (size_t m = 0; m < room->mirror_count; m++)
        sweep_shape_mirror(sweep, &room->mirrors[m]);
    qsort(room->mirrors, room->mirror_count, sizeof *room->mirrors, by_falling_height);
    room->circle = sweep->circles[0];
    sweep->circles_are_known = true;
    return true;
}

bool survey_room(struct echo_sweep *sweep, bool with_walls, struct echo_room *room, struct error *err)
{
    memset(room, 0, sizeof *room);
    struct echo_tracks *tracks = NEW(struct echo_tracks, 1, err);
    const bool ok = tracks && survey(sweep, with_walls, tracks, room, err);
    free(tracks);
    return ok;
}
