#include "core/angle.h"
#include "core/random.h"
#include "core/vector.h"
#include "tests/check.h"

static void quick_functions_match_the_c_library(void **state)
{
    struct random random = {1};
    for (int i = 0; i < 100000; i++) {
        const float x = (float)random_uniform(&random, -80, 80), power = expf(x);
        assert_near(quick_exp(x) / exp((double)x), 1, 1e-5);
        assert_near(quick_log(power), log((double)power), 2e-6 + 2e-7 * fabsf(x));
    }
}

static void angles_wrap_into_their_stated_ranges(void **state)
{
    assert_near(angle_from(0, -1e-20), 0, 0);
    assert_near(angle_from(-180, 180), -180, 0);
    assert_near(angle_from(0, 725), 5, 1e-12);
    assert_near(angle_turn(350, 10), 20, 1e-12);
    assert_near(angle_turn(0, -180), 180, 0);
}

static void noise_has_gaussian_moments(void **state)
{
    enum { COUNT = 200001 };
    static float noise[COUNT];
    random_noise(&(struct random){7}, 2, noise, COUNT);
    double fourth = 0;
    for (size_t i = 0; i < COUNT; i++)
        fourth += pow(noise[i] / 2., 4) / COUNT;
    /* Each tolerance is four or five standard errors. */
    assert_near(vector_sum(noise, COUNT) / COUNT, 0, 0.02);
    assert_near(vector_dot(noise, noise, COUNT) / COUNT, 4, 0.06);
    assert_near(vector_dot(noise, noise + 1, COUNT - 1) / COUNT, 0, 0.04);
    assert_near(fourth, 3, 0.1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(quick_functions_match_the_c_library),
                                       cmocka_unit_test(angles_wrap_into_their_stated_ranges),
                                       cmocka_unit_test(noise_has_gaussian_moments)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
