#include "core/vector.h"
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
    room_response(room, source_m, 0, response);
    room_destroy(room);
}

static double complex path(const double from_m[3], const double to_m[3], double hz)
{
    const double length_m = hypot(hypot(from_m[0] - to_m[0], from_m[1] - to_m[1]), from_m[2] - to_m[2]);
    return cexp(-2 * M_PI * I * hz * length_m / 350) / length_m;
}

/* Without the microphone's high-pass. */
static double complex transfer_at(const float response[TAPS], double hz)
{
    double complex transfer = 0;
    for (int n = 0; n < TAPS; n++)
        transfer += response[n] * cexp(-2 * M_PI * I * hz * n / RATE_HZ);
    const double complex s = I * hz / 80;
    return transfer * (s * s + M_SQRT2 * s + 1) / (s * s);
}

static void one_hard_wall_gives_the_direct_sound_and_its_mirror_image(void **state)
{
    const double source_m[] = {1.1, 1.7, 0.9}, capsule_m[] = {3.34, 2.83, 1.4};
    const struct body body = {.capsules = 1, .at_m = {{0.04, -0.07}}};
    for (int wall = 0; wall < ROOM_WALLS; wall++) {
        struct room_config config = {RATE_HZ, {6, 5, 3}, {3.3, 2.9, 1.4}, {1, 1, 1, 1, 1, 1}, 350, body};
        config.absorption[wall] = 1 - 0.8 * 0.8;
        double image_m[] = {source_m[0], source_m[1], source_m[2]};
        image_m[wall / 2] = 2 * (wall % 2) * config.size_m[wall / 2] - source_m[wall / 2];
        float response[TAPS];
        respond(&config, source_m, response);
        for (int hz = 100; hz <= 7300; hz += 900) {
            const double complex paths = path(source_m, capsule_m, hz) + 0.8 * path(image_m, capsule_m, hz);
            assert_near(cabs(transfer_at(response, hz) - paths), 0, 1e-3); /* the spline's aliases */
        }
    }
}

/* A rigid sphere doubles high frequencies on its near side, and the far side hears a quarter turn later. */
static void a_sphere_shadows_and_delays_its_far_side(void **state)
{
    const struct room_config config = {RATE_HZ, {6, 5, 3}, {3, 2, 1}, {1, 1, 1, 1, 1, 1}, 350, body_ring(1, 0.1, true)};
    float near[TAPS], far[TAPS];
    respond(&config, (double[]){5, 2, 1}, near);
    respond(&config, (double[]){1, 2, 1}, far);
    assert_near(1.9 * cabs(transfer_at(near, 100)), 1, 0.02);
    assert_near(1.9 * cabs(transfer_at(near, 7000)), 2, 0.03);
    assert_near(2.16 * cabs(transfer_at(far, 100)), 1, 0.02);
    assert_true(2.16 * cabs(transfer_at(far, 7000)) < 0.25);
    assert_near((double)vector_largest(far, TAPS), (2 + 0.1 * M_PI_2) / 350 * RATE_HZ, 1.5); /* the low-pass lags */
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

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(one_hard_wall_gives_the_direct_sound_and_its_mirror_image),
                                       cmocka_unit_test(a_sphere_shadows_and_delays_its_far_side),
                                       cmocka_unit_test(drawn_rooms_ring_like_offices)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
