#include "train/echo/walls.h"

#include "core/dense.h"

static const float MICROPHONE_M[3] = {0};
static const float SAME_MIRROR_M = 0.06F;
static const float LEAST_SIGNIFICANCE = 3;

static bool is_known(const struct echo_room *room, const float place_m[3])
{
    for (size_t m = 0; m < room->mirror_count; m++)
        if (vector_squared_distance(room->mirrors[m].place_m, place_m, 3) < SAME_MIRROR_M * SAME_MIRROR_M)
            return true;
    return false;
}

static void add_children(const struct echo_sweep *sweep, struct echo_room *room, struct mirror parent)
{
    for (size_t w = 0; w < room->wall_count && room->mirror_count < ECHO_MOST_MIRRORS; w++) {
        struct mirror child = parent;
        child.walls[child.bounces++] = (uint8_t)w;
        mirror_place(room, &child, MICROPHONE_M, child.place_m);
        /* A wall only mirrors what is in front of it, and that moves it further away. */
        if (length_of(child.place_m) < length_of(parent.place_m) + 0.01F || is_known(room, child.place_m))
            continue;
        const struct support support = sweep_support(sweep, child.place_m, 1);
        child.strength_m = support.strength_m;
        if (support.significance > LEAST_SIGNIFICANCE)
            room->mirrors[room->mirror_count++] = child;
    }
}

/* A mirror as far above the circle as another is below it has the same track. The two share what was heard. */
static void share_with_twins(const struct echo_sweep *sweep, struct mirror *mirrors, size_t count)
{
    for (size_t m = 0; m < count; m++) {
        float twins = 0;
        for (size_t other = 0; other < count; other++) {
            float apart_m = 0;
            for (size_t quarter = 0; quarter < 4; quarter++) {
                const float *source_m = sweep->rows[quarter * sweep->count / 4].place_m;
                apart_m = larger(apart_m, fabsf(echo_at(mirrors[m].place_m, source_m).delay_m -
                                                echo_at(mirrors[other].place_m, source_m).delay_m));
            }
            twins += larger(1 - apart_m / 0.02F, 0);
        }
        mirrors[m].strength_m /= twins;
    }
}

void lattice_grow(struct echo_sweep *sweep, struct echo_room *room, size_t most_bounces)
{
    sweep_unclaim(sweep);
    room->mirror_count = 0;
    add_children(sweep, room, (struct mirror){0});
    for (size_t bounces = 1, first = 0; first < room->mirror_count; bounces++) {
        const size_t end = room->mirror_count;
        share_with_twins(sweep, room->mirrors + first, end - first);
        for (size_t m = first; m < end; m++) {
            struct echo_track track;
            sweep_predict(sweep, room->mirrors[m].place_m, &track);
            sweep_claim(sweep, &track, CLAIM_PEAK);
        }
        for (size_t m = first; m < end && bounces < most_bounces; m++)
            add_children(sweep, room, room->mirrors[m]);
        first = end;
    }
}

/* The unknowns are the axis's x and y, each circle's height and radius, and each wall's three coordinates. */
enum { MOST_UNKNOWNS = 2 + 2 * ECHO_MOST_CIRCLES + 3 * ECHO_MOST_WALLS };

struct adjustment {
    size_t count, first_wall;
    float *unknowns[MOST_UNKNOWNS];
    double matrix[MOST_UNKNOWNS * MOST_UNKNOWNS], side[MOST_UNKNOWNS];
    float slopes[ECHO_MOST_ROWS * (MOST_UNKNOWNS + 1)], products[(MOST_UNKNOWNS + 1) * (MOST_UNKNOWNS + 1)];
};

static void add_spring(struct adjustment *adjustment, size_t unknown, double rest_m, double give_m)
{
    const double stiffness = ECHO_MIRROR_SIGMA_M * ECHO_MIRROR_SIGMA_M / (give_m * give_m);
    adjustment->matrix[unknown * (adjustment->count + 1)] += stiffness;
    adjustment->side[unknown] += stiffness * (rest_m - *adjustment->unknowns[unknown]);
}

/* Nothing moves far in one step, and a wall that is nearly upright is taken to be within a quarter degree of it. */
static void begin(struct adjustment *adjustment, struct echo_sweep *sweep, struct echo_room *room)
{
    adjustment->unknowns[adjustment->count++] = &sweep->circles[0].centre_m[0];
    adjustment->unknowns[adjustment->count++] = &sweep->circles[0].centre_m[1];
    for (size_t c = 0; c < sweep->circle_count; c++) {
        adjustment->unknowns[adjustment->count++] = &sweep->circles[c].centre_m[2];
        adjustment->unknowns[adjustment->count++] = &sweep->circles[c].radius_m;
    }
    adjustment->first_wall = adjustment->count;
    for (size_t w = 0; w < room->wall_count; w++)
        for (size_t axis = 0; axis < 3; axis++)
            adjustment->unknowns[adjustment->count++] = &room->walls_m[w][axis];
    for (size_t u = 0; u < adjustment->count; u++)
        add_spring(adjustment, u, *adjustment->unknowns[u], 0.03);
    for (size_t w = 0; w < room->wall_count; w++)
        if (fabsf(room->walls_m[w][2]) < 0.03F * length_of(room->walls_m[w]))
            add_spring(adjustment, adjustment->first_wall + 3 * w + 2, 0, 0.004 * length_of(room->walls_m[w]));
}

/* Adds one mirror's peaks to the normal equations. Each row of slopes ends with what the peak is missed by. */
static void add_mirror(struct adjustment *adjustment, const struct echo_sweep *sweep, struct echo_room *room,
                       const struct mirror *mirror, float reach_m)
{
    const size_t count = adjustment->count;
    float moves[MOST_UNKNOWNS][3] = {{0}};
    for (size_t u = adjustment->first_wall; u < count; u++) {
        const float step_m = 1 / 128.F, was_m = *adjustment->unknowns[u];
        *adjustment->unknowns[u] += step_m;
        mirror_place(room, mirror, MICROPHONE_M, moves[u]);
        *adjustment->unknowns[u] = was_m;
        vector_add(moves[u], -1, mirror->place_m, 3);
        vector_scale(moves[u], 1 / step_m, 3);
    }
    struct echo_track track;
    sweep_predict(sweep, mirror->place_m, &track);
    sweep_snap(sweep, reach_m, &track);
    const struct matrix slopes = matrix_view(adjustment->slopes, sweep->count, count + 1);
    for (size_t r = 0; r < sweep->count; r++) {
        const struct echo_row *row = &sweep->rows[r];
        const struct circle *circle = &sweep->circles[row->circle];
        float *slope = matrix_row(slopes, r), leaving[3], by_source[3];
        vector_subtract(leaving, mirror->place_m, row->place_m, 3);
        const float path_m = length_of(leaving) + 1e-6F, direct_m = length_of(row->place_m);
        for (size_t i = 0; i < 3; i++)
            by_source[i] = -(leaving[i] /= path_m) - row->place_m[i] / direct_m;
        for (size_t u = 0; u < count; u++)
            slope[u] = moves[u][0] * leaving[0] + moves[u][1] * leaving[1] + moves[u][2] * leaving[2];
        slope[0] = by_source[0];
        slope[1] = by_source[1];
        slope[2 + 2 * row->circle] = by_source[2];
        slope[3 + 2 * row->circle] =
            vector_dot_difference(by_source, row->place_m, circle->centre_m, 2) / circle->radius_m;
        slope[count] = track.delay_m[r] - (path_m - direct_m);
        vector_scale(slope, sqrtf(track.weight[r]), count + 1);
    }
    const struct matrix products = matrix_view(adjustment->products, count + 1, count + 1);
    matrix_multiply(1, slopes, TRANSPOSED, slopes, AS_IS, 0, products);
    for (size_t u = 0; u < count; u++) {
        adjustment->side[u] += matrix_row(products, u)[count];
        for (size_t v = 0; v < count; v++)
            adjustment->matrix[u * count + v] += matrix_row(products, u)[v];
    }
}

bool lattice_adjust(struct echo_sweep *sweep, struct echo_room *room, struct error *err)
{
    static const float reaches_m[] = {0.015F, 0.01F, 0.01F};
    sweep_unclaim(sweep);
    for (size_t round = 0; round < COUNT_OF(reaches_m); round++) {
        struct adjustment adjustment = {0};
        begin(&adjustment, sweep, room);
        for (size_t m = 0; m < room->mirror_count; m++)
            add_mirror(&adjustment, sweep, room, &room->mirrors[m], reaches_m[round]);
        if (!dense_solve(adjustment.matrix, adjustment.count, adjustment.side, 1, err))
            return false;
        for (size_t u = 0; u < adjustment.count; u++)
            *adjustment.unknowns[u] += (float)adjustment.side[u];
        for (size_t c = 1; c < sweep->circle_count; c++)
            memcpy(sweep->circles[c].centre_m, sweep->circles[0].centre_m, 2 * sizeof(float));
        sweep_place_rows(sweep);
        for (size_t m = 0; m < room->mirror_count; m++)
            mirror_place(room, &room->mirrors[m], MICROPHONE_M, room->mirrors[m].place_m);
    }
    return true;
}

enum { PLAINEST_TRACKS = 10 }; /* the plainest, among which most walls' own echoes are */

static const float LEAST_WALL_SIGNIFICANCE = 4.5F;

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
static void propose_walls(const struct echo_sweep *sweep, const struct echo_track *track,
                          struct proposed_walls *proposed)
{
    float *wall_m = proposed->walls_m[proposed->count];
    if (!walls_mirror_of(sweep, track, wall_m))
        return;
    const float level_m = hypotf(wall_m[0], wall_m[1]), centre_m = sweep->circles[0].centre_m[2];
    proposed->count++;
    if (centre_m - wall_m[2] < 0.45F * level_m) {
        vector_scale(wall_m, hypotf(level_m, centre_m - wall_m[2]) / level_m, 2);
        wall_m[2] = 0;
        sweep_fit_mirror(sweep, track, (float[]){1, 1, 1e-4F}, wall_m);
    } else {
        memcpy(proposed->walls_m[proposed->count], wall_m, 3 * sizeof(float));
        proposed->walls_m[proposed->count++][2] = 2 * centre_m - wall_m[2];
    }
}

static void propose_plainest(const struct echo_sweep *sweep, const struct echo_tracks *tracks,
                             struct proposed_walls *proposed)
{
    proposed->count = 0;
    for (size_t t = 0; t < MIN(tracks->count, PLAINEST_TRACKS); t++)
        propose_walls(sweep, &tracks->items[t], proposed);
}

/* The significance of the echo from one wall's image in another. */
static float double_echo(const struct echo_sweep *sweep, const float first_m[3], const float second_m[3],
                         int slack_lags)
{
    float image_m[3] = {first_m[0], first_m[1], first_m[2]};
    wall_reflect(second_m, image_m);
    if (length_of(image_m) < larger(length_of(first_m), length_of(second_m)) + 0.05F)
        return 0;
    return sweep_support(sweep, image_m, slack_lags).significance;
}

static float circle_score(const struct echo_sweep *sweep, const struct echo_tracks *tracks)
{
    struct proposed_walls proposed;
    propose_plainest(sweep, tracks, &proposed);
    float score = 0;
    for (size_t a = 0; a < proposed.count; a++) {
        score += sweep_support(sweep, proposed.walls_m[a], 0).significance;
        for (size_t b = 0; b < proposed.count; b++)
            score += larger(double_echo(sweep, proposed.walls_m[a], proposed.walls_m[b], 0) - 2, 0);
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

static float best_double_echo(const struct echo_sweep *sweep, const float wall_m[3], float (*others_m)[3], size_t count)
{
    float best = 0;
    for (size_t i = 0; i < count; i++)
        best = larger(best,
                      larger(double_echo(sweep, wall_m, others_m[i], 3), double_echo(sweep, others_m[i], wall_m, 3)));
    return best;
}

/* Of a wall that may be below or above: what the walls that are not upright say for it. */
static float side_evidence(const struct echo_sweep *sweep, struct echo_room *room, const float wall_m[3])
{
    float sum = 0;
    for (size_t w = 0; w < room->wall_count; w++)
        if (!wall_is_upright(room->walls_m[w]))
            sum +=
                best_double_echo(sweep, wall_m, &room->walls_m[w], 1) + (room->walls_m[w][2] * wall_m[2] < 0 ? 2 : 0);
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
    propose_walls(sweep, track, &own);
    if (!own.count)
        return;
    const bool above =
        own.count == 2 && side_evidence(sweep, room, own.walls_m[1]) > side_evidence(sweep, room, own.walls_m[0]);
    const float *wall_m = own.walls_m[above];
    /* A floor lies beyond a table, but what lies beyond two walls is only an image. */
    if (echo_room_walls_before(room, (float[]){0.51F * wall_m[0], 0.51F * wall_m[1], 0.51F * wall_m[2]}) > 1)
        return;
    const float with_others = larger(best_double_echo(sweep, wall_m, plainest->walls_m, plainest->count),
                                     best_double_echo(sweep, wall_m, room->walls_m, room->wall_count));
    const float own_significance = sweep_support(sweep, wall_m, 0).significance;
    /* Slopes are rare, and a piece of furniture can pass for one. */
    const bool slopes = own.count == 2 && hypotf(wall_m[0], wall_m[1]) > 0.08F * fabsf(wall_m[2]);
    if (with_others < (slopes ? 1.6F : 1) * larger(LEAST_WALL_SIGNIFICANCE, 0.3F * own_significance) ||
        own_significance < LEAST_WALL_SIGNIFICANCE)
        return;
    add_wall(room, wall_m);
    if (own.count == 2 && double_echo(sweep, own.walls_m[0], own.walls_m[1], 1) >
                              larger(LEAST_WALL_SIGNIFICANCE, 0.4F * own_significance))
        add_wall(room, own.walls_m[!above]);
}

/* Drops each wall that makes too few mirrors: it passed its one test by chance. */
static void drop_unsupported_walls(struct echo_room *room)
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
    propose_plainest(sweep, tracks, &plainest);
    sweep_unclaim(sweep);
    for (size_t tried = 0; tried < tracks->count; tried++) {
        const size_t t = vector_largest(nearness_m, tracks->count), before = room->wall_count;
        if (nearness_m[t] == -INFINITY)
            break;
        nearness_m[t] = -INFINITY;
        try_track(sweep, &tracks->items[t], &plainest, room);
        if (room->wall_count == before)
            continue;
        lattice_grow(sweep, room, 2);
        if (room->wall_count >= 3 && !lattice_adjust(sweep, room, err))
            return false;
        lattice_grow(sweep, room, 4);
    }
    drop_unsupported_walls(room);
    put_nearest_level_below(sweep, room);
    lattice_grow(sweep, room, 4);
    return true;
}
