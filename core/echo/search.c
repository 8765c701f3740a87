#include "core/echo/search.h"

#include "core/angle.h"
#include "core/echo/constants.h"
#include "core/echo/moved.h"
#include "core/memory.h"

#include <stdlib.h>

enum { MOST_SPOTS = 1 << 16, LEVELS = 4 };

static const float STRETCH_STEP = 0.004F; /* 2.3 degrees Celsius */
static const double SAME_ANSWER_DEG = 6;
static const float LEAST_LOG_ODDS = -20; /* some place that the search has passed over is at least this likely */

/* Each level halves the cubes' side, hears more of the mirrors, and keeps fewer cubes. */
static const float FIRST_SIDE_M = 0.16F;
static const size_t FIRST_BLUR = 5;
static const size_t LEVEL_MIRRORS[LEVELS] = {20, 32, 48, 64}, LEVEL_KEPT[LEVELS] = {2000, 600, 200, 200};

struct echo_search {
    const struct echo_room *room;
    struct mirrors mirrors;
    bool on_circle; /* the only place that loose mirrors reach */
    float expected_stretch;
    struct odds odds;
    struct echo_spot spots[MOST_SPOTS];
    size_t count;
};

struct echo_search *echo_search_create(struct error *err)
{
    return NEW(struct echo_search, 1, err);
}

void echo_search_destroy(struct echo_search *search)
{
    free(search);
}

void echo_search_set_room(struct echo_search *search, const struct echo_room *room)
{
    search->room = room;
    search->mirrors = (struct mirrors){room->mirrors, room->mirror_count};
    search->on_circle = !echo_room_has_walls(room);
}

void echo_search_set_sound(struct echo_search *search, const struct lags *lags, float clarity)
{
    search->odds.clarity = clarity;
    search->odds.lags = *lags;
    odds_prepare(&search->odds);
}

static struct mirrors strongest(struct mirrors mirrors, size_t count)
{
    return (struct mirrors){mirrors.items, MIN(mirrors.count, count)};
}

/* Temperature is mostly what it was, and sometimes far from it. */
static float stretch_prior(const struct echo_search *search, float stretch)
{
    const float off = (stretch - search->expected_stretch) / 0.002F;
    return -quick_log(1 + off * off);
}

/* The log of the chance that a source is within a peak's width of this place: one in some five million near the
 * microphone, falling so that all distances are as likely, and less behind a wall or at an odd height. */
static float place_prior(const struct echo_search *search, const float place_m[3])
{
    const float odd_m = larger(fabsf(place_m[2] - search->room->circle.centre_m[2]) - 0.6F, 0);
    return -15 - quick_log(length_of(place_m)) - 2 * odd_m - 4 * (float)echo_room_walls_before(search->room, place_m);
}

static const float CIRCLE_PRIOR = -7; /* it has about a thousand places */

/* Keeps about the best count spots, by a histogram of their log odds. */
static void keep_best(struct echo_search *search, size_t count)
{
    enum { BINS = 2048, BINS_PER_NAT = 16 };
    if (search->count <= count)
        return;
    float best = -INFINITY;
    for (size_t i = 0; i < search->count; i++)
        best = larger(search->spots[i].log_odds, best);
    uint32_t histogram[BINS] = {0};
    for (size_t i = 0; i < search->count; i++)
        histogram[(int)smaller((best - search->spots[i].log_odds) * BINS_PER_NAT, BINS - 1)]++;
    size_t last = 0, kept = 0;
    while (kept + histogram[last] < count)
        kept += histogram[last++];
    size_t spare = count - kept;
    kept = 0;
    for (size_t i = 0; i < search->count; i++) {
        const size_t bin = (size_t)smaller((best - search->spots[i].log_odds) * BINS_PER_NAT, BINS - 1);
        if (bin < last || (bin == last && spare && spare--))
            search->spots[kept++] = search->spots[i];
    }
    search->count = kept;
}

static void weigh_cubes(struct echo_search *search, size_t level, size_t first)
{
    odds_add_for_cubes(&search->odds, strongest(search->mirrors, LEVEL_MIRRORS[level]), FIRST_BLUR - level,
                       search->spots + first, search->count - first);
}

static float prior(const struct echo_search *search, const struct echo_spot *spot)
{
    return stretch_prior(search, spot->stretch) +
           (search->on_circle ? CIRCLE_PRIOR : place_prior(search, spot->place_m));
}

/* Adds and weighs the largest cubes between two corners. */
static void add_cubes(struct echo_search *search, const float low_m[3], const float high_m[3], float stretch)
{
    const size_t first = search->count;
    size_t steps[3];
    for (size_t i = 0; i < 3; i++)
        steps[i] = (size_t)((high_m[i] - low_m[i]) / FIRST_SIDE_M) + 1;
    for (size_t x = 0; x < steps[0]; x++)
        for (size_t y = 0; y < steps[1]; y++)
            for (size_t z = 0; z < steps[2] && search->count < MOST_SPOTS; z++) {
                struct echo_spot spot = {{low_m[0] + (float)x * FIRST_SIDE_M, low_m[1] + (float)y * FIRST_SIDE_M,
                                          low_m[2] + (float)z * FIRST_SIDE_M},
                                         stretch,
                                         0};
                const float across_m = hypotf(spot.place_m[0], spot.place_m[1]);
                if (across_m < ECHO_NEAREST_M || across_m > ECHO_FARTHEST_M)
                    break;
                spot.log_odds = prior(search, &spot);
                search->spots[search->count++] = spot;
            }
    weigh_cubes(search, 0, first);
}

static void split_cubes(struct echo_search *search, size_t level)
{
    const float offset_m = FIRST_SIDE_M / (float)(2 << level);
    for (size_t i = search->count; i-- > 0;) {
        struct echo_spot parent = search->spots[i];
        parent.log_odds = prior(search, &parent);
        for (size_t corner = 0; corner < 8; corner++) {
            struct echo_spot *child = &search->spots[8 * i + corner];
            *child = parent;
            for (size_t axis = 0; axis < 3; axis++)
                child->place_m[axis] += corner >> axis & 1 ? offset_m : -offset_m;
        }
    }
    search->count *= 8;
    weigh_cubes(search, level, 0);
}

/* Moves a spot uphill in place and stretch. A change of stretch scales the place too, which leaves it least to undo. */
static void climb(const struct echo_search *search, struct mirrors mirrors, struct echo_spot *spot)
{
    enum { TRIALS = 16 };
    float step_m = 0.008F;
    for (int round = 0; round < 6 && step_m > 0.0015F; round++) {
        struct echo_spot trials[TRIALS];
        for (size_t t = 0; t < TRIALS; t++) {
            trials[t] = *spot;
            const float step = t & 1 ? step_m : -step_m;
            if (t < 8)
                for (size_t axis = 0; axis < 3; axis++)
                    trials[t].place_m[axis] += (t >> axis & 1 ? 0.6F : -0.6F) * step_m;
            else if (t < 12)
                trials[t].place_m[t / 2 - 4] += step;
            else if (t < 14)
                trials[t].stretch += step / 6;
            trials[t].log_odds = stretch_prior(search, trials[t].stretch);
        }
        odds_add_for_cubes(&search->odds, mirrors, 1, trials, TRIALS);
        size_t best = TRIALS - 1;
        for (size_t t = 0; t < TRIALS; t++)
            best = trials[t].log_odds > trials[best].log_odds ? t : best;
        *spot = trials[best];
        step_m /= best == TRIALS - 1 ? 2 : 1;
    }
}

static int by_falling_odds(const void *a, const void *b)
{
    const float first = ((const struct echo_spot *)a)->log_odds, second = ((const struct echo_spot *)b)->log_odds;
    return (first < second) - (first > second);
}

/* Climbs from the best few spots that are apart from each other, and adds the summits to finds. */
static void add_finds(struct echo_search *search, size_t most, struct finds *finds)
{
    const struct mirrors mirrors = search->mirrors;
    qsort(search->spots, search->count, sizeof(struct echo_spot), by_falling_odds);
    const size_t first = finds->count;
    for (size_t i = 0; i < search->count && finds->count < MIN(first + most, SEARCH_MOST_FINDS); i++) {
        struct echo_spot spot = search->spots[i];
        size_t f = first;
        while (f < finds->count &&
               vector_squared_distance(finds->items[f].spot.place_m, spot.place_m, 3) > 0.04F * 0.04F)
            f++;
        if (f < finds->count)
            continue;
        if (!search->on_circle)
            climb(search, strongest(mirrors, 64), &spot);
        spot.log_odds = odds_at(&search->odds, mirrors, &spot) + prior(search, &spot);
        finds->items[finds->count++] = (struct find){spot, circle_azimuth_deg(&search->room->circle, spot.place_m)};
    }
    qsort(finds->items, finds->count, sizeof(struct find), by_falling_odds);
}

static void narrow_down(struct echo_search *search, size_t thrift, size_t most, struct finds *finds)
{
    keep_best(search, LEVEL_KEPT[0] / thrift);
    for (size_t level = 1; level < LEVELS; level++) {
        split_cubes(search, level);
        keep_best(search, LEVEL_KEPT[level] / thrift);
    }
    add_finds(search, most, finds);
}

static void add_circle(struct echo_search *search, const struct circle *circle, float stretch)
{
    const double step_deg = 0.008 / circle->radius_m / RAD_PER_DEG;
    const size_t first = search->count;
    for (size_t i = 0; (double)i * step_deg < 360 && search->count < MOST_SPOTS; i++) {
        struct echo_spot *spot = &search->spots[search->count++];
        *spot = (struct echo_spot){.stretch = stretch, .log_odds = stretch_prior(search, stretch)};
        circle_place(circle, (double)i * step_deg, spot->place_m);
    }
    odds_add_for_cubes(&search->odds, strongest(search->mirrors, 48), 2, search->spots + first, search->count - first);
}

/* From a child's mouth to a tall adult's, if the nearest level surface below is the floor; about the circle; and as far
 * either way, in case it is the ceiling. */
static void talkers_heights(const struct echo_room *room, float *lowest_m, float *highest_m)
{
    float floor_m = -1.2F;
    for (size_t w = 0; w < room->wall_count; w++)
        if (!wall_is_upright(room->walls_m[w]) && room->walls_m[w][2] < 0)
            floor_m = larger(floor_m, room->walls_m[w][2] / 2);
    *lowest_m = smaller(larger(floor_m, -0.65F), room->circle.centre_m[2] - 0.1F);
    *highest_m = larger(larger(floor_m + 1.9F, 0.65F), room->circle.centre_m[2] + 0.1F);
}

static int stretch_steps(struct stretches stretches)
{
    return (int)(stretches.reach / STRETCH_STEP + 0.5F);
}

static void search_circle(struct echo_search *search, struct stretches stretches, struct finds *finds)
{
    /* These spots do not climb, so their stretches are twice as close. */
    for (int step = -2 * stretch_steps(stretches); step <= 2 * stretch_steps(stretches); step++) {
        add_circle(search, &search->room->circle, stretches.expected + (float)step * STRETCH_STEP / 2);
        keep_best(search, 400);
    }
    add_finds(search, 12, finds);
}

static void search_room(struct echo_search *search, struct stretches stretches, struct finds *finds)
{
    float low_m[3] = {-ECHO_FARTHEST_M, -ECHO_FARTHEST_M}, high_m[3] = {ECHO_FARTHEST_M, ECHO_FARTHEST_M};
    talkers_heights(search->room, &low_m[2], &high_m[2]);
    for (int step = -stretch_steps(stretches); step <= stretch_steps(stretches); step++) {
        add_cubes(search, low_m, high_m, stretches.expected + (float)step * STRETCH_STEP);
        keep_best(search, LEVEL_KEPT[0]);
    }
    narrow_down(search, 1, 24, finds);
}

void echo_search_everywhere(struct echo_search *search, struct stretches stretches, struct finds *finds)
{
    search->expected_stretch = stretches.expected;
    search->count = finds->count = 0;
    (search->on_circle ? search_circle : search_room)(search, stretches, finds);
}

/* Floor and ceiling sound the same all round the microphone, so that is where a place's rivals are. */
static struct circle circle_through(const float place_m[3])
{
    return (struct circle){{0, 0, place_m[2]}, larger(hypotf(place_m[0], place_m[1]), ECHO_NEAREST_M)};
}

void echo_search_near(struct echo_search *search, const struct echo_spot *earlier, struct finds *finds)
{
    if (search->on_circle) {
        echo_search_everywhere(search, (struct stretches){earlier->stretch, 0}, finds);
        return;
    }
    const float reach_m = 0.24F, *at_m = earlier->place_m;
    search->expected_stretch = earlier->stretch;
    search->count = finds->count = 0;
    add_cubes(search, (float[]){at_m[0] - reach_m, at_m[1] - reach_m, at_m[2] - reach_m},
              (float[]){at_m[0] + reach_m, at_m[1] + reach_m, at_m[2] + reach_m}, earlier->stretch);
    narrow_down(search, 12, 4, finds);
    if (!finds->count)
        return;
    const struct echo_spot best = finds->items[0].spot;
    const struct circle around = circle_through(best.place_m);
    search->count = 0;
    add_circle(search, &around, best.stretch);
    keep_best(search, 200);
    add_finds(search, 8, finds);
}

/* The log of the spots' mean odds. */
static float mean_log_odds(const struct echo_spot *spots, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += quick_exp(spots[i].log_odds);
    return (float)log(sum / (double)count);
}

struct find echo_search_follow(struct echo_search *search, const struct echo_spot *earlier)
{
    enum { ACROSS = 5, SWAYS = ACROSS * ACROSS * 3 };
    const struct mirrors mirrors = search->mirrors;
    struct echo_spot sways[SWAYS], best = {.log_odds = -INFINITY};
    for (int i = 0; i < SWAYS; i++) {
        const int steps[3] = {i % ACROSS - ACROSS / 2, i / ACROSS % ACROSS - ACROSS / 2, i / (ACROSS * ACROSS) - 1};
        sways[i] = *earlier;
        sways[i].log_odds = 0;
        for (size_t axis = 0; axis < 3; axis++)
            sways[i].place_m[axis] += 0.01F * (float)steps[axis];
    }
    odds_add_for_cubes(&search->odds, strongest(mirrors, 48), 2, sways, SWAYS);
    for (size_t i = 0; i < SWAYS; i++)
        best = sways[i].log_odds > best.log_odds ? sways[i] : best;
    const float here = mean_log_odds(sways, SWAYS);

    const struct circle around = circle_through(best.place_m);
    search->expected_stretch = best.stretch;
    search->count = 0;
    add_circle(search, &around, best.stretch);
    size_t others = 0;
    for (size_t i = 0; i < search->count; i++)
        if (vector_squared_distance(search->spots[i].place_m, best.place_m, 3) > 0.15F * 0.15F)
            search->spots[others++] = search->spots[i];
    best.log_odds = here - larger(mean_log_odds(search->spots, others), 0);
    return (struct find){best, circle_azimuth_deg(&search->room->circle, best.place_m)};
}

float echo_search_moved_log_odds(const struct echo_search *search, const struct find *find)
{
    return moved_log_odds(&search->odds, search->room, &find->spot);
}

double echo_search_sigma_deg(const struct echo_search *search, const struct find *find)
{
    return odds_azimuth_sigma_deg(&search->odds, search->mirrors, &find->spot);
}

bool find_is_at(const struct find *find, double azimuth_deg)
{
    return fabs(angle_turn(azimuth_deg, find->azimuth_deg)) <= SAME_ANSWER_DEG;
}

float finds_best(const struct finds *finds, double azimuth_deg, bool there)
{
    for (size_t f = 0; f < finds->count; f++)
        if (find_is_at(&finds->items[f], azimuth_deg) == there)
            return larger(finds->items[f].spot.log_odds, LEAST_LOG_ODDS);
    return LEAST_LOG_ODDS;
}

struct confidence_terms echo_search_terms(const struct echo_search *search, const struct finds *finds,
                                          const struct find *find)
{
    const float unexplained = odds_unexplained(&search->odds.lags, search->mirrors, &find->spot);
    return (struct confidence_terms){find->spot.log_odds,
                                     find->spot.log_odds - finds_best(finds, find->azimuth_deg, false),
                                     larger(unexplained - search->room->usual_unexplained, -3)};
}

float echo_search_confidence(const struct echo_search *search, const struct finds *finds, const struct find *find)
{
    const struct confidence_terms terms = echo_search_terms(search, finds, find);
    /* The weights are for a search of the room. On the circle alone a find must be about as likely as no source, and
     * some thirty times as likely as any rival. */
    if (search->on_circle)
        return smaller(terms.log_odds + 2, terms.lead - 3);
    const float confidence = CONFIDENCE_AT_ZERO + CONFIDENCE_PER_LOG_ODDS * terms.log_odds +
                             CONFIDENCE_PER_LEAD * terms.lead + CONFIDENCE_PER_UNEXPLAINED * terms.unexplained;
    return smaller(confidence, terms.lead - 1); /* no evidence makes up for a rival that is as good */
}
