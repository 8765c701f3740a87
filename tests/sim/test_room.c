#include "sim/room.h"
#include "tests/check.h"

#include <complex.h>

enum { RATE_HZ = 16000, TAPS = 6000 };

static void respond(const struct room_config *config, const double source_m[3], float response[TAPS])
{
    struct error err;
    struct room *room = room_create(config, &err);
    assert_ok(room, &err);
    assert_int_equal(room_taps(room), TAPS);
    room_response(room, source_m, response);
    room_destroy(room);
}

static double complex path(const double from_m[3], const double to_m[3], double hz)
{
    const double length_m = hypot(hypot(from_m[0] - to_m[0], from_m[1] - to_m[1]), from_m[2] - to_m[2]);
    return cexp(-2 * M_PI * I * hz * length_m / 350) / length_m;
}

static void one_hard_wall_gives_the_direct_sound_and_its_mirror_image(void **state)
{
    const double source_m[] = {1.1, 1.7, 0.9};
    for (int wall = 0; wall < ROOM_WALLS; wall++) {
        struct room_config config = {RATE_HZ, {6, 5, 3}, {3.3, 2.9, 1.4}, {1, 1, 1, 1, 1, 1}, 350};
        config.absorption[wall] = 1 - 0.8 * 0.8;
        double image_m[] = {source_m[0], source_m[1], source_m[2]};
        image_m[wall / 2] = 2 * (wall % 2) * config.size_m[wall / 2] - source_m[wall / 2];
        float response[TAPS];
        respond(&config, source_m, response);
        for (int hz = 100; hz <= 7300; hz += 900) {
            double complex transfer = 0;
            for (int n = 0; n < TAPS; n++)
                transfer += response[n] * cexp(-2 * M_PI * I * hz * n / RATE_HZ);
            const double complex s = I * hz / 80,
                                 paths = path(source_m, config.mic_m, hz) + 0.8 * path(image_m, config.mic_m, hz);
            assert_near(cabs(transfer - paths * s * s / (s * s + M_SQRT2 * s + 1)), 0, 1e-3); /* the spline's aliases */
        }
    }
}

static double energy(const float *response, double from_s)
{
    double sum = 0;
    for (int n = (int)(from_s * RATE_HZ); n < TAPS; n++)
        sum += response[n] * response[n];
    return sum;
}

static void drawn_rooms_ring_like_offices(void **state)
{
    for (uint64_t seed = 0; seed < 4; seed++) {
        const struct room_config config = room_draw(seed, RATE_HZ);
        float response[TAPS];
        respond(&config, (double[]){config.mic_m[0] + 1.2, config.mic_m[1] + 1.6, config.mic_m[2]}, response);
        const double reverberation_s = 0.1 * 60 / (10 * log10(energy(response, 0.03) / energy(response, 0.13)));
        assert_near(reverberation_s, 0.35, 0.1);
    }
}

static void an_impossible_room_is_refused(void **state)
{
    struct error err;
    struct room_config config = room_draw(1, RATE_HZ);
    config.absorption[3] = 1.5;
    assert_refused(room_create(&config, &err), &err, "absorption is 1.5");
    config.mic_m[2] = 9;
    assert_refused(room_create(&config, &err), &err, "outside the walls");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(one_hard_wall_gives_the_direct_sound_and_its_mirror_image),
                                       cmocka_unit_test(drawn_rooms_ring_like_offices),
                                       cmocka_unit_test(an_impossible_room_is_refused)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
