#include "core/echo/lags.h"
#include "core/random.h"
#include "core/vector.h"
#include "tests/check.h"

enum { FRAMES = 32000, DELAY_FRAMES = 333 };

static bool lags_of(const float *samples, size_t block_frames, struct lags *lags)
{
    struct pool pool = {0};
    struct echo_listener *listener = echo_listener_new(&pool, false);
    assert_false(pool.failed);
    struct echo_sum sum = {.windows = 0};
    for (size_t at = 0; at < FRAMES; at += block_frames)
        echo_listener_feed(listener, samples + at, block_frames, &sum);
    const bool heard = echo_listener_lags(listener, &sum, 8000, lags);
    pool_release(&pool);
    return heard;
}

/* Noise, steady or in bursts of a tenth of a second, and one echo of it. */
static void make_sound(float level, bool bursts, float *samples)
{
    random_noise(&(struct random){1}, level, samples, FRAMES);
    for (size_t n = 0; bursts && n < FRAMES; n++)
        samples[n] *= n / 1600 % 2 ? 1 : 0.02F;
    for (size_t n = FRAMES; n-- > DELAY_FRAMES;)
        samples[n] += 0.3F * samples[n - DELAY_FRAMES];
}

static void an_echo_stands_out_at_its_delay_whatever_the_level_and_the_blocks(void **state)
{
    static float samples[FRAMES];
    static struct lags loud, faint;
    for (int bursts = 0; bursts < 2; bursts++) {
        make_sound(0.3F, bursts, samples);
        assert_true(lags_of(samples, FRAMES, &loud));
        assert_int_equal(loud.steady, !bursts);
        assert_int_equal(vector_largest(loud.height, ECHO_LAGS), DELAY_FRAMES * ECHO_LAGS_PER_FRAME);
        make_sound(1e-4F, bursts, samples);
        assert_true(lags_of(samples, 25, &faint));
        for (size_t i = 0; i < ECHO_LAGS; i++)
            assert_near(faint.height[i], loud.height[i], 0.05); /* only rounding differs */
    }
}

static void silence_and_overflow_give_no_lags(void **state)
{
    static float samples[FRAMES];
    static struct lags lags;
    assert_false(lags_of(samples, FRAMES, &lags));
    make_sound(1e30F, false, samples);
    assert_false(lags_of(samples, FRAMES, &lags));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_echo_stands_out_at_its_delay_whatever_the_level_and_the_blocks),
        cmocka_unit_test(silence_and_overflow_give_no_lags),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
