#include "core/echo/moved.h"

#include <stdlib.h>

enum { MOST_MIRRORS = 40, MOST_STEPS = 75, LEAST_STEPS = 5 };

static const float STEP_M = 0.008F;
static const float MOVE_PRIOR = -6; /* each move that is tried is one of some hundreds */

/* The mirrors whose echoes change when the microphone and the source move together across a wall. */
struct crossing {
    float normal[3];
    struct mirror mirrors[MOST_MIRRORS];
    float drifts[MOST_MIRRORS][3]; /* of each, as seen from the microphone, for each metre moved */
    size_t count;
};

static void find_crossing(const struct echo_room *room, const float wall_m[3], struct crossing *crossing)
{
    for (size_t i = 0; i < 3; i++)
        crossing->normal[i] = wall_m[i] / length_of(wall_m);
    crossing->count = 0;
    for (size_t m = 0; m < room->mirror_count && crossing->count < MOST_MIRRORS; m++) {
        float *drift = crossing->drifts[crossing->count], still_m[3] = {0};
        mirror_place(room, &room->mirrors[m], crossing->normal, drift);
        mirror_place(room, &room->mirrors[m], (float[3]){0}, still_m);
        for (size_t i = 0; i < 3; i++)
            drift[i] -= still_m[i] + crossing->normal[i];
        if (length_of(drift) > 0.5F)
            crossing->mirrors[crossing->count++] = room->mirrors[m];
    }
}

static float odds_if_moved(const struct odds *odds, const struct crossing *crossing, struct echo_spot spot, int steps,
                           bool roughly)
{
    struct mirror moved[MOST_MIRRORS];
    const struct mirrors mirrors = {moved, crossing->count};
    for (size_t m = 0; m < crossing->count; m++) {
        moved[m] = crossing->mirrors[m];
        vector_add(moved[m].place_m, (float)steps * STEP_M, crossing->drifts[m], 3);
    }
    if (!roughly)
        return odds_at(odds, mirrors, &spot);
    spot.log_odds = 0;
    odds_add_for_cubes(odds, mirrors, 2, &spot, 1);
    return spot.log_odds;
}

static float odds_after_best_move(const struct odds *odds, const struct crossing *crossing,
                                  const struct echo_spot *spot)
{
    float best = -INFINITY;
    int best_steps = 0;
    for (int steps = -MOST_STEPS; steps <= MOST_STEPS; steps++) {
        const float log_odds = abs(steps) < LEAST_STEPS ? -INFINITY : odds_if_moved(odds, crossing, *spot, steps, true);
        if (log_odds > best)
            best = log_odds, best_steps = steps;
    }
    return odds_if_moved(odds, crossing, *spot, best_steps, false);
}

float moved_log_odds(const struct odds *odds, const struct echo_room *room, const struct echo_spot *spot)
{
    float best = -INFINITY;
    for (size_t w = 0; w < room->wall_count; w++) {
        if (!wall_is_upright(room->walls_m[w]))
            continue;
        struct crossing crossing = {.count = 0};
        find_crossing(room, room->walls_m[w], &crossing);
        struct echo_spot image = *spot;
        wall_reflect_at_microphone(room->walls_m[w], image.place_m);
        const float moved =
            larger(odds_after_best_move(odds, &crossing, spot), odds_after_best_move(odds, &crossing, &image));
        best = larger(best, moved + MOVE_PRIOR - odds_if_moved(odds, &crossing, *spot, 0, false));
    }
    return best;
}
