#include "train/echo/walls.h"

#include "core/memory.h"
#include "train/echo/lattice.h"

enum { SUSPECTED_TRACKS = 10 }; /* the plainest, among which most walls' own echoes are */

static const float LEAST_KINSHIP = 4.5F;

/* The walls that some tracks would be. */
struct proposed_walls {
    float walls_m[2 * ECHO_MOST_TRACKS][3];
    size_t count;
};

bool walls_mirror_of(const struct echo_sweep *sweep, const struct echo_track *track, float mirror_m[3])
{
    const struct circle *circle = &sweep->circles[0];
    double terms[3];
    if (!sweep_fit_terms(sweep, track, terms))
        return false;
    const double x = -terms[1] / (2 * circle->radius_m), y = -terms[2] / (2 * circle->radius_m);
    const double square_m2 = terms[0] - circle->radius_m * circle->radius_m, level_m2 = x * x + y * y;
    if (!(square_m2 > 0.1 && square_m2 < 900))
        return false;
    const double shrink = fmin(sqrt(square_m2 / (level_m2 + 1e-9)), 1);
    mirror_m[0] = circle->centre_m[0] + (float)(x * shrink);
    mirror_m[1] = circle->centre_m[1] + (float)(y * shrink);
    mirror_m[2] = circle->centre_m[2] - (float)sqrt(fmax(square_m2 - level_m2, 0));
    return true;
}

/* A circle barely shows the height of a mirror that is nearly level with it, so such a wall is stood upright. Any
 * other may be below the circle or above it. */
static void add_suspects(const struct echo_sweep *sweep, const struct echo_track *track,
                         struct proposed_walls *suspects)
{
    float *wall_m = suspects->walls_m[suspects->count];
    if (!walls_mirror_of(sweep, track, wall_m))
        return;
    const float level_m = hypotf(wall_m[0], wall_m[1]), centre_m = sweep->circles[0].centre_m[2];
    suspects->count++;
    if (centre_m - wall_m[2] < 0.45F * level_m) {
        vector_scale(wall_m, hypotf(level_m, centre_m - wall_m[2]) / level_m, 2);
        wall_m[2] = 0;
        sweep_fit_mirror(sweep, track, (float[]){1, 1, 1e-4F}, wall_m);
    } else {
        memcpy(suspects->walls_m[suspects->count], wall_m, 3 * sizeof(float));
        suspects->walls_m[suspects->count++][2] = 2 * centre_m - wall_m[2];
    }
}

static void suspect_plainest(const struct echo_sweep *sweep, const struct echo_tracks *tracks,
                             struct proposed_walls *suspects)
{
    suspects->count = 0;
    for (size_t t = 0; t < MIN(tracks->count, SUSPECTED_TRACKS); t++)
        add_suspects(sweep, &tracks->items[t], suspects);
}

/* The significance of the echo from one wall's image in another. */
static float kinship(const struct echo_sweep *sweep, const float first_m[3], const float second_m[3], int slack_lags)
{
    float image_m[3] = {first_m[0], first_m[1], first_m[2]};
    wall_reflect(second_m, image_m);
    if (length_of(image_m) < larger(length_of(first_m), length_of(second_m)) + 0.05F)
        return 0;
    return sweep_support(sweep, image_m, slack_lags).significance;
}

static float circle_score(const struct echo_sweep *sweep, const struct echo_tracks *tracks)
{
    struct proposed_walls suspects;
    suspect_plainest(sweep, tracks, &suspects);
    float score = 0;
    for (size_t a = 0; a < suspects.count; a++) {
        score += sweep_support(sweep, suspects.walls_m[a], 0).significance;
        for (size_t b = 0; b < suspects.count; b++)
            score += larger(kinship(sweep, suspects.walls_m[a], suspects.walls_m[b], 0) - 2, 0);
    }
    return score;
}

/* Leaves one of the circle's lengths at the best of some steps. Each metre from usual_m costs a share of the score. */
static void scan(struct echo_sweep *sweep, const struct echo_tracks *tracks, float *length_m, float usual_m,
                 float reach_m, float step_m, float cost_per_m)
{
    float best = -1, best_m = usual_m;
    for (int step = (int)(-reach_m / step_m); step <= (int)(reach_m / step_m); step++) {
        *length_m = usual_m + (float)step * step_m;
        sweep_place_rows(sweep);
        const float score = circle_score(sweep, tracks) * (1 - cost_per_m * fabsf(*length_m - usual_m));
        if (score > best)
            best = score, best_m = *length_m;
    }
    *length_m = best_m;
    sweep_place_rows(sweep);
}

void walls_find_circle(struct echo_sweep *sweep, const struct echo_tracks *tracks, float least_m, float most_m)
{
    struct circle *circle = &sweep->circles[0];
    sweep_unclaim(sweep);
    scan(sweep, tracks, &circle->radius_m, (least_m + most_m) / 2, (most_m - least_m) / 2, 0.02F, 0);
    scan(sweep, tracks, &circle->centre_m[0], 0, 0.13F, 0.02F, 0.5F);
    scan(sweep, tracks, &circle->centre_m[1], 0, 0.13F, 0.02F, 0.5F);
    scan(sweep, tracks, &circle->centre_m[2], 0, 0.8F, 0.015F, 0.03F);
    scan(sweep, tracks, &circle->radius_m, circle->radius_m, 0.04F, 0.01F, 0);
}

/* The mean distance between two tracks where both were heard. */
static float apart_m(const struct echo_sweep *sweep, const struct echo_track *a, const struct echo_track *b)
{
    float sum_m = 1, weight = 1e-3F;
    for (size_t r = 0; r < sweep->count; r++) {
        sum_m += a->weight[r] * b->weight[r] * fabsf(a->delay_m[r] - b->delay_m[r]);
        weight += a->weight[r] * b->weight[r];
    }
    return (sum_m - 1 + 1e-3F) / weight;
}

/* A tall peak rings, and so has faint tracks beside it. */
static bool is_ringing(const struct echo_sweep *sweep, const struct echo_tracks *tracks, size_t t)
{
    for (size_t other = 0; other < tracks->count; other++)
        if (tracks->heights[other] > 1.5F * tracks->heights[t] &&
            apart_m(sweep, &tracks->items[t], &tracks->items[other]) < 0.15F)
            return true;
    return false;
}

static bool is_claimed(const struct echo_sweep *sweep, const struct echo_track *track)
{
    float claimed = 0;
    for (size_t r = 0; r < sweep->count; r++)
        claimed += sweep->rows[r].left->height[lag_of(track->delay_m[r])] == 0 ? track->weight[r] : 0;
    return claimed > 0.5F * vector_sum(track->weight, sweep->count);
}

static float best_kinship(const struct echo_sweep *sweep, const float wall_m[3], float (*others_m)[3], size_t count)
{
    float best = 0;
    for (size_t i = 0; i < count; i++)
        best = larger(best, larger(kinship(sweep, wall_m, others_m[i], 3), kinship(sweep, others_m[i], wall_m, 3)));
    return best;
}

/* Of a wall that may be below or above: what the walls that are not upright say for it. */
static float side_kinship(const struct echo_sweep *sweep, struct echo_room *room, const float wall_m[3])
{
    float sum = 0;
    for (size_t w = 0; w < room->wall_count; w++)
        if (!wall_is_upright(room->walls_m[w]))
            sum += best_kinship(sweep, wall_m, &room->walls_m[w], 1) + (room->walls_m[w][2] * wall_m[2] < 0 ? 2 : 0);
    return sum;
}

static void add_wall(struct echo_room *room, const float wall_m[3])
{
    if (room->wall_count < ECHO_MOST_WALLS)
        memcpy(room->walls_m[room->wall_count++], wall_m, 3 * sizeof(float));
}

/* Adds the wall whose echo this track is, if it is one. Half way between floor and ceiling, one track is both. */
static void try_track(const struct echo_sweep *sweep, const struct echo_track *track, struct proposed_walls *plainest,
                      struct echo_room *room)
{
    struct proposed_walls own = {.count = 0};
    add_suspects(sweep, track, &own);
    if (!own.count)
        return;
    const bool above =
        own.count == 2 && side_kinship(sweep, room, own.walls_m[1]) > side_kinship(sweep, room, own.walls_m[0]);
    const float *wall_m = own.walls_m[above];
    /* A floor lies beyond a table, but what lies beyond two walls is only an image. */
    if (echo_room_walls_before(room, (float[]){0.51F * wall_m[0], 0.51F * wall_m[1], 0.51F * wall_m[2]}) > 1)
        return;
    const float kin = larger(best_kinship(sweep, wall_m, plainest->walls_m, plainest->count),
                             best_kinship(sweep, wall_m, room->walls_m, room->wall_count));
    const float own_significance = sweep_support(sweep, wall_m, 0).significance;
    /* Slopes are rare, and a piece of furniture can pass for one. */
    const bool slopes = own.count == 2 && hypotf(wall_m[0], wall_m[1]) > 0.08F * fabsf(wall_m[2]);
    if (kin < (slopes ? 1.6F : 1) * larger(LEAST_KINSHIP, 0.3F * own_significance) || own_significance < LEAST_KINSHIP)
        return;
    add_wall(room, wall_m);
    if (own.count == 2 &&
        kinship(sweep, own.walls_m[0], own.walls_m[1], 1) > larger(LEAST_KINSHIP, 0.4F * own_significance))
        add_wall(room, own.walls_m[!above]);
}

/* Drops each wall that makes too few mirrors: it passed its one test by chance. */
static void drop_barren_walls(struct echo_room *room)
{
    size_t kept = 0;
    for (size_t w = 0; w < room->wall_count; w++) {
        size_t mirrors = 0;
        for (size_t m = 0; m < room->mirror_count; m++)
            mirrors += memchr(room->mirrors[m].walls, (int)w, room->mirrors[m].bounces) != NULL;
        if (mirrors >= MIN(room->wall_count - 1, 4))
            memmove(room->walls_m[kept++], room->walls_m[w], 3 * sizeof(float));
    }
    room->wall_count = (uint32_t)kept;
}

static void put_nearest_level_below(struct echo_sweep *sweep, struct echo_room *room)
{
    float nearest_m = -INFINITY;
    for (size_t w = 0; w < room->wall_count; w++)
        if (!wall_is_upright(room->walls_m[w]) && fabsf(room->walls_m[w][2]) < fabsf(nearest_m) - 0.01F)
            nearest_m = room->walls_m[w][2];
    if (nearest_m < 0 || sweep->circles_are_known)
        return;
    for (size_t w = 0; w < room->wall_count; w++)
        room->walls_m[w][2] *= -1;
    sweep->circles[0].centre_m[2] *= -1;
    sweep_place_rows(sweep);
}

bool walls_find(struct echo_sweep *sweep, const struct echo_tracks *tracks, struct echo_room *room, struct error *err)
{
    /* A wall's own image is nearer than any image that it helps to make, so the nearest are tried first. */
    float nearness_m[ECHO_MOST_TRACKS];
    for (size_t t = 0; t < tracks->count; t++) {
        float mirror_m[3];
        const bool usable = !is_ringing(sweep, tracks, t) && walls_mirror_of(sweep, &tracks->items[t], mirror_m);
        nearness_m[t] = usable ? -length_of(mirror_m) : -INFINITY;
    }
    struct proposed_walls plainest;
    suspect_plainest(sweep, tracks, &plainest);
    sweep_unclaim(sweep);
    for (size_t tried = 0; tried < tracks->count; tried++) {
        const size_t t = vector_largest(nearness_m, tracks->count), before = room->wall_count;
        if (nearness_m[t] == -INFINITY)
            break;
        nearness_m[t] = -INFINITY;
        if (is_claimed(sweep, &tracks->items[t]))
            continue;
        try_track(sweep, &tracks->items[t], &plainest, room);
        if (room->wall_count == before)
            continue;
        lattice_grow(sweep, room, 2);
        if (room->wall_count >= 3 && !lattice_adjust(sweep, room, err))
            return false;
        lattice_grow(sweep, room, 4);
    }
    drop_barren_walls(room);
    put_nearest_level_below(sweep, room);
    lattice_grow(sweep, room, 4);
    return true;
}
