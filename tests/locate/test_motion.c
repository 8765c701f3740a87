#include "core/angle.h"
#include "core/random.h"
#include "locate/motion.h"
#include "tests/check.h"

static void a_steady_turn_through_zero_is_carried_on(void **state)
{
    struct motion motion = {0};
    for (int tick = 0; tick < 100; tick++)
        motion_add(&motion, (struct fix){0.02 * tick, angle_from(0, 9 - 0.1 * tick), 0.1});
    assert_near(motion_predict(&motion, 1.98 + 0.2).advance_deg, -5 * 0.2, 1e-9);
}

static void noise_and_leaps_are_not_motion(void **state)
{
    struct motion motion = {0};
    struct random random = {1};
    int moving = 0;
    for (int tick = 0; tick < 1000; tick++) {
        motion_add(&motion,
                   (struct fix){0.1 * tick, (tick % 100 < 50 ? 20 : 30) + 0.1 * random_gaussian(&random), 0.1});
        moving += motion_predict(&motion, 0.1 * tick + 0.2).turning;
    }
    assert_true(moving <= 3); /* 4 sigmas of travel is 2.8 of its own at the least */
}

static void the_start_of_a_fast_turn_widens_sigma(void **state)
{
    struct motion motion = {0};
    motion_add(&motion, (struct fix){0, 10, 0.1});
    motion_add(&motion, (struct fix){0.1, 11.5, 0.1});
    const struct drift drift = motion_predict(&motion, 0.3);
    assert_false(drift.turning);
    assert_near(2 * drift.sigma_deg, 15 * 0.2, 1e-9);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_steady_turn_through_zero_is_carried_on),
                                       cmocka_unit_test(the_start_of_a_fast_turn_widens_sigma),
                                       cmocka_unit_test(noise_and_leaps_are_not_motion)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
