#include "train/echo/lattice.h"

#include "core/dense.h"
#include "core/matrix.h"

#include <stdlib.h>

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
    float **unknown = adjustment->unknowns;
    *unknown++ = &sweep->circles[0].centre_m[0];
    *unknown++ = &sweep->circles[0].centre_m[1];
    for (size_t c = 0; c < sweep->circle_count; c++) {
        *unknown++ = &sweep->circles[c].centre_m[2];
        *unknown++ = &sweep->circles[c].radius_m;
    }
    adjustment->first_wall = (size_t)(unknown - adjustment->unknowns);
    for (size_t i = 0; i < 3 * room->wall_count; i++)
        *unknown++ = &room->walls_m[i / 3][i % 3];
    adjustment->count = (size_t)(unknown - adjustment->unknowns);
    memset(adjustment->matrix, 0, sizeof adjustment->matrix);
    memset(adjustment->side, 0, sizeof adjustment->side);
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
    struct adjustment *adjustment = NEW(struct adjustment, 1, err);
    if (!adjustment)
        return false;
    sweep_unclaim(sweep);
    bool ok = true;
    for (size_t round = 0; ok && round < COUNT_OF(reaches_m); round++) {
        begin(adjustment, sweep, room);
        for (size_t m = 0; m < room->mirror_count; m++)
            add_mirror(adjustment, sweep, room, &room->mirrors[m], reaches_m[round]);
        ok = dense_solve(adjustment->matrix, adjustment->count, adjustment->side, 1, err);
        for (size_t u = 0; ok && u < adjustment->count; u++)
            *adjustment->unknowns[u] += (float)adjustment->side[u];
        for (size_t c = 1; c < sweep->circle_count; c++)
            memcpy(sweep->circles[c].centre_m, sweep->circles[0].centre_m, 2 * sizeof(float));
        sweep_place_rows(sweep);
        for (size_t m = 0; m < room->mirror_count; m++)
            mirror_place(room, &room->mirrors[m], MICROPHONE_M, room->mirrors[m].place_m);
    }
    free(adjustment);
    return ok;
}
