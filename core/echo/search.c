#include "core/echo/search.h"

#include "core/angle.h"
#include "core/echo/constants.h"

enum {
    MOST_SPOTS = 1 << 16,
    MOST_MAXIMA = 24,
    LEVELS = 4,
    FIRST_BLUR = 5,
    STRETCH_STEPS = 4,  /* on either side of what is expected */
    NEAR_THINNING = 12, /* a search near a place keeps so many times fewer cubes */
};

static const float STRETCH_STEP = 0.004F; /* 2.3 degrees Celsius */
static const float MOVE_COST = 6;         /* nats, for the belief that the microphone has moved towards some wall */
static const float LEAST_LOG_ODDS = -20;  /* some place that the search has passed over is at least this likely */

/* Talkers' mouths are within this of the microphone's height, or as high as a tall adult's. */
static const float USUAL_HEIGHT_M = 0.65F, TALLEST_MOUTH_M = 1.9F;

/* Each level halves the cubes' side, hears more of the mirrors, and keeps fewer cubes. */
#define FIRST_SIDE_M 0.16F
static const float LAST_SIDE_M = FIRST_SIDE_M / (1 << (LEVELS - 1));
static const size_t LEVEL_MIRRORS[LEVELS] = {20, 32, 48, 64}, LEVEL_KEPT[LEVELS] = {2000, 600, 200, 200};

struct echo_search {
    const struct echo_room *room;
    struct mirrors mirrors;
    bool on_circle; /* the only place that loose mirrors reach */
    float expected_stretch;
    struct odds odds;
    struct echo_spot spots[MOST_SPOTS], maxima[MOST_MAXIMA];
    size_t count, maxima_count;
};

struct echo_search *echo_search_new(struct pool *pool, const struct echo_room *room)
{
    struct echo_search *search = POOL_NEW(pool, struct echo_search, 1);
    if (search) {
        search->room = room;
        search->mirrors = (struct mirrors){room->mirrors, room->mirror_count};
        search->on_circle = !echo_room_has_walls(room);
    }
    return search;
}

void echo_search_set_sound(struct echo_search *search, const struct lags *lags)
{
    search->odds.lags = *lags;
    odds_prepare(&search->odds);
}

static struct mirrors strongest(struct mirrors mirrors, size_t count)
{
    return (struct mirrors){mirrors.items, MIN(mirrors.count, count)};
}

static float apart_m(const struct echo_spot *one, const struct echo_spot *other)
{
    return sqrtf(vector_squared_distance(one->place_m, other->place_m, 3));
}

/* Temperature is mostly what it was, and sometimes far from it. */
static float stretch_prior(const struct echo_search *search, float stretch)
{
    const float off = (stretch - search->expected_stretch) / (STRETCH_STEP / 2);
    return -quick_log(1 + off * off);
}

static const float USUAL_PLACE_NATS = -15;

/* The log of the chance that a source is within a peak's width of this place: one in some five million near the
 * microphone, falling so that all distances are as likely, and less behind a wall or at an odd height. */
static float place_prior(const struct echo_search *search, const float place_m[3])
{
    const float odd_m = larger(fabsf(place_m[2] - search->room->circle.centre_m[2]) - USUAL_HEIGHT_M, 0);
    return USUAL_PLACE_NATS - quick_log(length_of(place_m)) - 2 * odd_m -
           4 * (float)echo_room_walls_before(search->room, place_m);
}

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
    const float circle_places = (float)(2 * M_PI) * search->room->circle.radius_m / ECHO_FINE_STEP_M;
    return stretch_prior(search, spot->stretch) +
           (search->on_circle ? -quick_log(circle_places) : place_prior(search, spot->place_m));
}

static void add_cube(struct echo_search *search, const float place_m[3], int stretches)
{
    const float across_m = sqrtf(place_m[0] * place_m[0] + place_m[1] * place_m[1]);
    if (across_m < ECHO_NEAREST_M || across_m > ECHO_FARTHEST_M)
        return;
    const float of_place = place_prior(search, place_m);
    for (int step = -stretches; step <= stretches && search->count < MOST_SPOTS; step++) {
        const float stretch = search->expected_stretch + (float)step * STRETCH_STEP;
        search->spots[search->count++] = (struct echo_spot){
            {place_m[0], place_m[1], place_m[2]}, stretch, of_place + stretch_prior(search, stretch)};
    }
}

/* Adds the likeliest of the largest cubes between two corners, at so many stretches on either side of the expected. */
static void add_cubes(struct echo_search *search, const float low_m[3], const float high_m[3], int stretches)
{
    size_t steps[3];
    for (size_t i = 0; i < 3; i++)
        steps[i] = (size_t)((high_m[i] - low_m[i]) / FIRST_SIDE_M) + 1;
    for (size_t x = 0; x < steps[0]; x++) {
        const size_t first = search->count;
        for (size_t y = 0; y < steps[1]; y++)
            for (size_t z = 0; z < steps[2]; z++)
                add_cube(search,
                         (float[]){low_m[0] + (float)x * FIRST_SIDE_M, low_m[1] + (float)y * FIRST_SIDE_M,
                                   low_m[2] + (float)z * FIRST_SIDE_M},
                         stretches);
        weigh_cubes(search, 0, first);
        if (search->count > MOST_SPOTS / 2)
            keep_best(search, LEVEL_KEPT[0]);
    }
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

/* Moves a spot uphill in place and stretch. */
static void climb(const struct echo_search *search, struct mirrors mirrors, struct echo_spot *spot)
{
    enum { TRIALS = 16 };
    float step_m = ECHO_FINE_STEP_M;
    for (int round = 0; round < 6 && step_m >= ECHO_FINE_STEP_M / 4; round++) {
        struct echo_spot trials[TRIALS];
        for (size_t t = 0; t < TRIALS; t++) {
            trials[t] = *spot;
            const float step = t & 1 ? step_m : -step_m;
            if (t < 8)
                for (size_t axis = 0; axis < 3; axis++)
                    trials[t].place_m[axis] += (t >> axis & 1 ? step_m : -step_m) / sqrtf(3);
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

/* Climbs from the best few spots that are apart from each other. */
static void add_maxima(struct echo_search *search, size_t most)
{
    const size_t first = search->maxima_count;
    while (search->count && search->maxima_count < MIN(first + most, MOST_MAXIMA)) {
        size_t best = 0, known = first;
        for (size_t i = 1; i < search->count; i++)
            best = search->spots[i].log_odds > search->spots[best].log_odds ? i : best;
        struct echo_spot spot = search->spots[best];
        search->spots[best] = search->spots[--search->count];
        while (known < search->maxima_count && apart_m(&search->maxima[known], &spot) > 2 * LAST_SIDE_M)
            known++;
        if (known < search->maxima_count)
            continue;
        if (!search->on_circle)
            climb(search, strongest(search->mirrors, LEVEL_MIRRORS[LEVELS - 1]), &spot);
        spot.log_odds = odds_at(&search->odds.lags, search->mirrors, &spot) + prior(search, &spot);
        search->maxima[search->maxima_count++] = spot;
    }
}

static void narrow_down(struct echo_search *search, size_t thinning, size_t maxima)
{
    keep_best(search, LEVEL_KEPT[0] / thinning);
    for (size_t level = 1; level < LEVELS; level++) {
        split_cubes(search, level);
        keep_best(search, LEVEL_KEPT[level] / thinning);
    }
    add_maxima(search, maxima);
}

static void add_circle(struct echo_search *search, const struct circle *circle, float stretch)
{
    const double step_deg = ECHO_FINE_STEP_M / circle->radius_m / RAD_PER_DEG;
    const size_t first = search->count;
    for (size_t i = 0; (double)i * step_deg < 360 && search->count < MOST_SPOTS; i++) {
        struct echo_spot *spot = &search->spots[search->count++];
        *spot = (struct echo_spot){.stretch = stretch, .log_odds = stretch_prior(search, stretch)};
        circle_place(circle, (double)i * step_deg, spot->place_m);
    }
    odds_add_for_cubes(&search->odds, strongest(search->mirrors, LEVEL_MIRRORS[2]), 2, search->spots + first,
                       search->count - first);
}

static void start(struct echo_search *search, float expected_stretch)
{
    search->expected_stretch = expected_stretch;
    search->count = search->maxima_count = 0;
}

static void search_circle(struct echo_search *search, int steps)
{
    /* These spots do not climb, so their stretches are twice as close. */
    for (int step = -2 * steps; step <= 2 * steps; step++) {
        add_circle(search, &search->room->circle, search->expected_stretch + (float)step * STRETCH_STEP / 2);
        keep_best(search, 2 * LEVEL_KEPT[LEVELS - 1]);
    }
    add_maxima(search, MOST_MAXIMA / 2);
}

/* The nearest level surface below may be the floor, or else the ceiling. The circle's height is searched too. */
static void search_room(struct echo_search *search, int steps)
{
    const struct echo_room *room = search->room;
    float floor_m = USUAL_HEIGHT_M - TALLEST_MOUTH_M;
    for (size_t w = 0; w < room->wall_count; w++)
        if (!wall_is_upright(room->walls_m[w]) && room->walls_m[w][2] < 0)
            floor_m = larger(floor_m, room->walls_m[w][2] / 2);
    const float low_m[3] = {-ECHO_FARTHEST_M, -ECHO_FARTHEST_M,
                            smaller(larger(floor_m, -USUAL_HEIGHT_M), room->circle.centre_m[2] - FIRST_SIDE_M / 2)};
    const float high_m[3] = {ECHO_FARTHEST_M, ECHO_FARTHEST_M,
                             larger(floor_m + TALLEST_MOUTH_M, room->circle.centre_m[2] + FIRST_SIDE_M / 2)};
    add_cubes(search, low_m, high_m, steps);
    narrow_down(search, 1, MOST_MAXIMA);
}

static struct find find_at(const struct echo_search *search, struct echo_spot spot)
{
    return (struct find){spot, circle_azimuth_deg(&search->room->circle, spot.place_m), .confidence = -INFINITY};
}

static bool is_one_answer(const struct echo_search *search, const struct find *find, struct echo_spot other)
{
    return fabs(angle_turn(find->azimuth_deg, find_at(search, other).azimuth_deg)) <= ECHO_SAME_ANSWER_DEG;
}

/* The best of the first so many maxima, judged against them all. */
static struct find conclude(const struct echo_search *search, size_t among)
{
    const struct lags *lags = &search->odds.lags;
    struct echo_spot best = {.log_odds = -INFINITY};
    for (size_t i = 0; i < among; i++)
        best = search->maxima[i].log_odds > best.log_odds ? search->maxima[i] : best;
    struct find find = find_at(search, best);
    float rival = LEAST_LOG_ODDS;
    for (size_t i = 0; i < search->maxima_count; i++)
        if (!is_one_answer(search, &find, search->maxima[i]))
            rival = larger(search->maxima[i].log_odds, rival);
    if (!among)
        return find;
    const float lead = best.log_odds - rival;
    const struct echo_gains gains = odds_gains(lags, search->room, &best);
    find.terms[TERM_ONE] = 1;
    find.terms[TERM_LOG_ODDS] = best.log_odds;
    find.terms[TERM_LEAD] = log1pf(larger(lead, 0));
    find.terms[TERM_PEAKS] = odds_unexplained(lags, (struct mirrors){0}, &best) - search->room->usual_unexplained;
    find.terms[TERM_WEAKEST_GAIN] = gains.weakest;
    find.terms[TERM_STRETCH] = stretch_prior(search, best.stretch);
    find.terms[TERM_PLACE] = search->on_circle ? 0 : place_prior(search, best.place_m) - USUAL_PLACE_NATS;
    find.terms[TERM_FAINT_SIGMAS] = gains.faint_sigmas;
    const float *weights = search->on_circle ? ECHO_WEIGHTS_ON_CIRCLE : ECHO_WEIGHTS_IN_ROOM;
    /* No evidence makes up for a rival that is as good. */
    find.confidence = smaller(vector_dot(weights, find.terms, ECHO_TERMS), lead);
    for (size_t w = 0; find.confidence > 0 && w < search->room->wall_count; w++) {
        struct echo_spot image = best;
        wall_reflect_at_microphone(search->room->walls_m[w], image.place_m);
        if (!is_one_answer(search, &find, image))
            find.confidence =
                smaller(find.confidence, MOVE_COST - odds_of_moved_image(&search->odds, search->room, w, &best));
    }
    return find;
}

struct find echo_search_everywhere(struct echo_search *search, float expected_stretch, bool thorough)
{
    struct find best = {.confidence = -INFINITY};
    for (int wide = 0; wide <= thorough && best.confidence < ECHO_SURE_LOG_ODDS; wide++) {
        start(search, expected_stretch);
        (search->on_circle ? search_circle : search_room)(search, wide * STRETCH_STEPS);
        const struct find find = conclude(search, search->maxima_count);
        if (!wide || find.confidence > best.confidence)
            best = find;
    }
    return best;
}

/* Floor and ceiling sound the same all round the microphone, so that is where a place's rivals are. */
static void add_circle_through(struct echo_search *search, const struct echo_spot *spot)
{
    const float *place_m = spot->place_m;
    const struct circle around = {{0, 0, place_m[2]}, larger(hypotf(place_m[0], place_m[1]), ECHO_NEAREST_M)};
    search->count = 0;
    add_circle(search, &around, spot->stretch);
}

struct find echo_search_near(struct echo_search *search, struct echo_spot earlier)
{
    if (search->on_circle)
        return echo_search_everywhere(search, earlier.stretch, false);
    const float reach_m = 3 * FIRST_SIDE_M / 2, *at_m = earlier.place_m;
    start(search, earlier.stretch);
    add_cubes(search, (float[]){at_m[0] - reach_m, at_m[1] - reach_m, at_m[2] - reach_m},
              (float[]){at_m[0] + reach_m, at_m[1] + reach_m, at_m[2] + reach_m}, 0);
    narrow_down(search, NEAR_THINNING, MOST_MAXIMA / 6);
    const size_t near = search->maxima_count;
    const struct find best = conclude(search, near);
    add_circle_through(search, &best.spot);
    keep_best(search, LEVEL_KEPT[LEVELS - 1]);
    add_maxima(search, MOST_MAXIMA / 3);
    return conclude(search, near);
}

struct find echo_search_follow(struct echo_search *search, struct echo_spot earlier)
{
    enum { ACROSS = 5, SWAYS = ACROSS * ACROSS * 3 };
    struct echo_spot sways[SWAYS], best = {.log_odds = -INFINITY};
    for (int i = 0; i < SWAYS; i++) {
        const int steps[3] = {i % ACROSS - ACROSS / 2, i / ACROSS % ACROSS - ACROSS / 2, i / (ACROSS * ACROSS) - 1};
        sways[i] = earlier;
        sways[i].log_odds = 0;
        for (size_t axis = 0; axis < 3; axis++)
            sways[i].place_m[axis] += LAST_SIDE_M / 2 * (float)steps[axis];
    }
    odds_add_for_cubes(&search->odds, strongest(search->mirrors, LEVEL_MIRRORS[2]), 2, sways, SWAYS);
    double here = 0, elsewhere = 0; /* mean odds */
    for (size_t i = 0; i < SWAYS; i++) {
        best = sways[i].log_odds > best.log_odds ? sways[i] : best;
        here += quick_exp(sways[i].log_odds) / SWAYS;
    }
    start(search, best.stretch);
    add_circle_through(search, &best);
    for (const struct echo_spot *spot = search->spots; spot < search->spots + search->count; spot++)
        elsewhere += apart_m(spot, &best) > FIRST_SIDE_M ? quick_exp(spot->log_odds) / (double)search->count : 0;
    struct find find = find_at(search, best);
    find.confidence = (float)log(here / fmax(elsewhere, 1));
    return find;
}
