#include "core/angle.h"
#include "core/model/calibration.h"
#include "tests/check.h"

/* On a ring, a Gaussian affinity of deviation s shrinks each coordinate by exp(-s^2 / 2) and turns none. */
static void an_azimuth_extends_to_its_place_on_a_ring(void **state)
{
    enum { CLOUDS = 72 };
    struct pool pool = {0};
    struct error err;
    struct calibration calibration;
    assert_ok(calibration_create(&pool, (struct calibration_sizes){.clouds = CLOUDS}, &calibration, &err), &err);
    calibration.header->step_deg = 5;
    for (size_t i = 0; i < CLOUDS; i++) {
        calibration.clouds[i].azimuth_deg = 5 * (double)i;
        calibration.clouds[i].coordinates[0] = (float)cos(5 * (double)i * RAD_PER_DEG);
        calibration.clouds[i].coordinates[1] = (float)sin(5 * (double)i * RAD_PER_DEG);
    }
    for (int azimuth_deg = -7; azimuth_deg < 370; azimuth_deg += 13) {
        float coordinates[MAP_COORDINATES];
        calibration_extend(&calibration, azimuth_deg, 10, coordinates);
        const double shrunk = exp(-pow(10 * RAD_PER_DEG, 2) / 2);
        assert_near(coordinates[0], shrunk * cos(azimuth_deg * RAD_PER_DEG), 1e-5);
        assert_near(coordinates[1], shrunk * sin(azimuth_deg * RAD_PER_DEG), 1e-5);
    }
    pool_release(&pool);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(an_azimuth_extends_to_its_place_on_a_ring)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
