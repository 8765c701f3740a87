#include "core/angle.h"
#include "core/random.h"
#include "locate/motion.h"
#include "tests/check.h"

static const double TICK_S = 0.1;

/* Fixes that do not overlap, of a source that never moves, are to be averaged. */
static void a_still_source_is_at_the_mean_of_its_fixes(void **state)
{
    struct random random = {1};
    double sum_deg = 0;
    struct motion motion;
    for (int tick = 0; tick < 10; tick++) {
        const double heard_deg = random_uniform(&random, -2, 2);
        const struct measurement fix = {tick * TICK_S, 0, angle_from(0, heard_deg), 1.2, 0};
        sum_deg += heard_deg;
        if (tick)
            motion_update(&motion, fix, 1);
        else
            motion = motion_start(fix, true);
    }
    const struct position now = motion_predict(&motion, 1);
    assert_near(angle_turn(sum_deg / 10, now.azimuth_deg), 0, 0.1); /* the other modes keep a little weight */
    assert_near(now.sigma_deg, 1.2 / sqrt(10), 0.1);
}

static void a_turning_source_is_brought_up_to_now_also_across_zero(void **state)
{
    for (int speed_deg_s = -90; speed_deg_s <= 90; speed_deg_s += 15) {
        struct motion motion = motion_start((struct measurement){0, 0.02, 350, 0.3, 0}, true);
        for (int tick = 1; tick <= 60; tick++) {
            const double time_s = tick * TICK_S;
            motion_update(&motion,
                          (struct measurement){time_s, 0.02, angle_from(0, 350 + speed_deg_s * time_s), 0.3, 0}, 1);
            const struct position now = motion_predict(&motion, time_s + 0.2);
            const double error_deg = fabs(angle_turn(350 + speed_deg_s * (time_s + 0.2), now.azimuth_deg));
            assert_that(tick < 2 || error_deg <= 2 * now.sigma_deg, "%d, %d: %g", speed_deg_s, tick, error_deg);
            assert_that(tick < 10 || error_deg < 1, "%d, %d: %g", speed_deg_s, tick, error_deg);
        }
    }
}

/* The slow answer: the straight line through all fixes by least squares, at the time of the last. */
static double line_deg(const double *heard_deg, int count)
{
    double times = 0, angles = 0, squares = 0, products = 0;
    for (int i = 0; i < count; i++) {
        times += i;
        angles += heard_deg[i];
        squares += i * i;
        products += i * heard_deg[i];
    }
    const double slope = (count * products - times * angles) / (count * squares - times * times);
    return angles / count + slope * (count - 1 - times / count);
}

static void noisy_fixes_of_a_steady_turn_give_the_line_through_them_and_an_honest_sigma(void **state)
{
    enum { FIXES = 6, TRIALS = 300 };
    struct random random = {2};
    int covered = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        const double speed_deg_s = random_uniform(&random, 20, 90);
        double heard_deg[FIXES];
        struct motion motion;
        for (int i = 0; i < FIXES; i++) {
            heard_deg[i] = speed_deg_s * i * TICK_S + random_uniform(&random, -sqrt(3), sqrt(3));
            const struct measurement fix = {i * TICK_S, 0, heard_deg[i], 1, 0};
            if (i)
                motion_update(&motion, fix, 1);
            else
                motion = motion_start(fix, true);
        }
        const struct position now = motion_predict(&motion, (FIXES - 1) * TICK_S);
        assert_near(now.azimuth_deg, line_deg(heard_deg, FIXES), 1); /* the filter also allows for a swerve */
        covered += fabs(now.azimuth_deg - speed_deg_s * (FIXES - 1) * TICK_S) <= 2 * now.sigma_deg;
    }
    assert_in_range(covered, 0.92 * TRIALS, 0.995 * TRIALS);
}

static void the_likelihood_is_a_density(void **state)
{
    struct motion motion = motion_start((struct measurement){0, 0.02, 10, 1, 0}, true);
    motion_update(&motion, (struct measurement){0.1, 0.02, 14, 1, 0}, 1);
    double total = 0;
    for (int tenth = 0; tenth < 3600; tenth++)
        total += motion_likelihood(&motion, (struct measurement){0.4, 0.02, tenth / 10., 1, 0}) / 10;
    assert_near(total, 1, 1e-3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_still_source_is_at_the_mean_of_its_fixes),
        cmocka_unit_test(a_turning_source_is_brought_up_to_now_also_across_zero),
        cmocka_unit_test(noisy_fixes_of_a_steady_turn_give_the_line_through_them_and_an_honest_sigma),
        cmocka_unit_test(the_likelihood_is_a_density)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
