#include "acquire/sweep/probe.h"
#include "core/random.h"
#include "core/vector.h"
#include "tests/check.h"

enum { LENGTH = 16000 };

static float sound[LENGTH];

static int create(void **state)
{
    struct error err;
    return !(*state = probe_create(1, &err));
}

static int destroy(void **state)
{
    probe_destroy(*state);
    return 0;
}

static void the_level_leaves_out_hum_and_offset(void **state)
{
    random_noise(&(struct random){1}, 0.01F, sound, LENGTH);
    for (size_t n = 0; n < LENGTH; n++)
        sound[n] += 0.2F + 0.1F * (float)sin(2 * M_PI * 50 * (double)n / 16000);
    assert_near(gauge_level_dbfs(*state, sound, LENGTH), -40, 0.2); /* four deviations of the estimate */
}

static void noise_is_steady_and_a_burst_in_it_is_not(void **state)
{
    for (size_t at = 768; at < LENGTH - 1088; at += 777) {
        random_noise(&(struct random){at}, 0.01F, sound, LENGTH);
        assert_true(gauge_is_steady(*state, sound, LENGTH));
        vector_scale(sound + at, 2, 320); /* 6 dB for 20 ms */
        assert_false(gauge_is_steady(*state, sound, LENGTH));
    }
}

static struct gauge_ripple with_echo(struct probe *probe, uint64_t seed, float level, size_t delay)
{
    random_noise(&(struct random){seed}, level, sound, LENGTH);
    for (size_t n = LENGTH - 1; n >= delay; n--)
        sound[n] += 0.8F * sound[n - delay];
    return gauge_ripple(probe, sound, LENGTH);
}

static void the_ripple_follows_the_echo_and_not_the_gain(void **state)
{
    const struct gauge_ripple first = with_echo(*state, 1, 0.1F, 100), same = with_echo(*state, 2, 0.001F, 100),
                              other = with_echo(*state, 3, 0.1F, 104);
    assert_near(ripple_correlation(&first, &first), 1, 1e-5);
    assert_true(ripple_correlation(&first, &same) > 0.9);
    assert_near(ripple_correlation(&first, &other), 0, 0.2); /* combs of other periods are orthogonal */
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_level_leaves_out_hum_and_offset),
                                       cmocka_unit_test(noise_is_steady_and_a_burst_in_it_is_not),
                                       cmocka_unit_test(the_ripple_follows_the_echo_and_not_the_gain)};
    return cmocka_run_group_tests(tests, create, destroy);
}
