/* The search, against one that tries every place in a plane, in double precision and with no tables. */
#include "core/angle.h"
#include "core/echo/search.h"
#include "core/random.h"
#include "tests/check.h"

static const double BEFORE_M[3] = {2.1, 2.9, 1.2}, AFTER_M[3] = {3.4, 2.4, 1.6}; /* the walls from the microphone */

/* A box, with every image of up to two bounces. */
static void make_room(struct echo_room *room)
{
    *room = (struct echo_room){.wall_count = 6, .circle.radius_m = 2, .usual_confidence = 5};
    for (size_t w = 0; w < 6; w++)
        room->walls_m[w][w / 2] = (float)(w % 2 ? 2 * AFTER_M[w / 2] : -2 * BEFORE_M[w / 2]);
    for (uint8_t w = 0; w < 6; w++)
        room->mirrors[room->mirror_count++] = (struct mirror){.strength_m = 30, .bounces = 1, .walls = {w}};
    for (uint8_t w = 0; w < 6; w++)
        for (uint8_t next = 0; next < 6; next++)
            if (next != w && next / 2 >= w / 2)
                room->mirrors[room->mirror_count++] =
                    (struct mirror){.strength_m = 25, .bounces = 2, .walls = {w, next}};
    for (size_t m = 0; m < room->mirror_count; m++) {
        mirror_place(room, &room->mirrors[m], (float[3]){0}, room->mirrors[m].place_m);
        room->mirrors[m].shape[ECHO_SHAPE_REACH] = 1;
    }
}

static double lag_from(const struct mirror *mirror, const double source_m[3], double *height)
{
    double path_m = 0, range_m = 0, away_m2 = 0;
    for (size_t i = 0; i < 3; i++) {
        const double step_m = mirror->place_m[i] - source_m[i];
        path_m += step_m * step_m, range_m += source_m[i] * source_m[i], away_m2 += step_m * source_m[i];
    }
    path_m = sqrt(path_m), range_m = sqrt(range_m);
    const double root = 1 - 0.45 * (1 + away_m2 / path_m / range_m) / 2;
    *height = mirror->strength_m * root * root / path_m;
    return (path_m - range_m) / 343 * CUE_RATE_HZ * ECHO_LAGS_PER_FRAME;
}

static void add_peak(struct lags *lags, double lag, double height)
{
    for (size_t i = ECHO_FIRST_LAG; i < ECHO_LAGS - 1; i++) {
        const double angle = M_PI * ((double)i - lag) / ECHO_LAGS_PER_FRAME + 1e-9;
        lags->height[i] += fabs(angle) < 20 ? (float)(height * sin(angle) / angle) : 0;
    }
}

/* Noise of the full band, and the echoes of a source, of which furniture hides one in five. */
static void make_lags(const struct echo_room *room, const double *source_m, struct random *random, struct lags *lags)
{
    *lags = (struct lags){.clarity = 1, .steady = true};
    for (size_t lag = 0; lag < ECHO_LAGS; lag += ECHO_LAGS_PER_FRAME)
        add_peak(lags, (double)lag, random_gaussian(random));
    for (size_t m = 0; source_m && m < room->mirror_count; m++) {
        double height;
        const double lag = lag_from(&room->mirrors[m], source_m, &height);
        add_peak(lags, lag, random_uniform(random, 0, 1) < 0.2 ? 0 : height);
    }
}

/* Each echo is hidden, or is Gaussian about its expected height. Noise is Gaussian with a long tail. */
static double plain_log_odds(const struct echo_room *room, const struct lags *lags, const double source_m[3])
{
    double sum = 0;
    for (size_t m = 0; m < room->mirror_count; m++) {
        double expected;
        const long lag = lround(lag_from(&room->mirrors[m], source_m, &expected));
        if (lag < ECHO_FIRST_LAG || lag >= ECHO_LAGS - 1)
            continue;
        const double height = fmax(fmin(lags->height[lag], 7), -2), variance = 1 + pow(0.4 * expected, 2);
        const double echo = exp(-pow(height - expected, 2) / variance / 2) / sqrt(variance);
        sum += log(0.1 + 0.9 * echo / (exp(-height * height / 2) + 0.01 * exp(-height * height / 50)));
    }
    return sum;
}

static double plain_search(const struct echo_room *room, const struct lags *lags, double z_m, double best_m[3])
{
    const double step_m = 0.0125;
    double best = -INFINITY;
    for (int x = -160; x <= 160; x++)
        for (int y = -160; y <= 160; y++) {
            const double place_m[3] = {x * step_m, y * step_m, z_m};
            const double log_odds = plain_log_odds(room, lags, place_m);
            if (log_odds > best)
                best = log_odds, memcpy(best_m, place_m, sizeof place_m);
        }
    return best;
}

static struct find search_in(const struct echo_room *room, const struct lags *lags)
{
    struct pool pool = {0};
    struct echo_search *search = echo_search_new(&pool, room);
    assert_non_null(search);
    echo_search_set_sound(search, lags);
    const struct find find = echo_search_everywhere(search, 0, true);
    pool_release(&pool);
    return find;
}

static void the_search_finds_the_place_that_trying_every_one_does(void **state)
{
    static struct echo_room room;
    static struct lags lags;
    struct random random = {1};
    make_room(&room);
    for (int trial = 0; trial < 6; trial++) {
        const double angle = random_uniform(&random, 0, 2 * M_PI), range_m = random_uniform(&random, 0.7, 1.9);
        const double source_m[3] = {range_m * cos(angle), range_m * sin(angle), random_uniform(&random, -0.2, 0.55)};
        make_lags(&room, source_m, &random, &lags);
        double plain_m[3];
        const double most = plain_search(&room, &lags, source_m[2], plain_m);
        const struct find find = search_in(&room, &lags);
        const double found_m[3] = {find.spot.place_m[0], find.spot.place_m[1], find.spot.place_m[2]};
        for (size_t i = 0; i < 3; i++) {
            assert_near(plain_m[i], source_m[i], 0.02);
            assert_near(found_m[i], plain_m[i], 0.02);
        }
        assert_true(plain_log_odds(&room, &lags, found_m) > 0.8 * most);
        assert_true(find.confidence > ECHO_LEAST_LOG_ODDS);
    }
}

/* The tables round each expected height to one of nine, which is worth a nat or two over all the mirrors. */
static void the_tables_give_the_plain_odds(void **state)
{
    static struct echo_room room;
    static struct odds odds;
    struct random random = {2};
    make_room(&room);
    for (int trial = 0; trial < 20; trial++) {
        struct echo_spot spot = {.log_odds = 0};
        double source_m[3];
        for (size_t i = 0; i < 3; i++)
            source_m[i] = spot.place_m[i] = (float)random_uniform(&random, i < 2 ? -2 : -0.5, i < 2 ? 2 : 0.5);
        make_lags(&room, trial % 2 ? source_m : NULL, &random, &odds.lags);
        odds_prepare(&odds);
        odds_add_for_cubes(&odds, (struct mirrors){room.mirrors, room.mirror_count}, 0, &spot, 1);
        assert_near(spot.log_odds, plain_log_odds(&room, &odds.lags, source_m), 2.5);
    }
}

static void noise_alone_is_not_placed(void **state)
{
    static struct echo_room room;
    static struct lags lags;
    struct random random = {3};
    make_room(&room);
    for (int trial = 0; trial < 4; trial++) {
        make_lags(&room, NULL, &random, &lags);
        assert_true(search_in(&room, &lags).confidence < ECHO_LEAST_LOG_ODDS);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_search_finds_the_place_that_trying_every_one_does),
        cmocka_unit_test(the_tables_give_the_plain_odds),
        cmocka_unit_test(noise_alone_is_not_placed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
