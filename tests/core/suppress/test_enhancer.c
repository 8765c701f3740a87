/* The stationary half of the suppressor: bands, the noise tracker, the gain and the limiter. */
#include "core/limits.h"
#include "core/random.h"
#include "core/suppress/estimate/enhancer.h"
#include "core/suppress/stream.h"
#include "core/vector.h"
#include "tests/check.h"

enum { RATE_HZ = 16000, HOP = 128, WINDOW = 512 };

static void no_rate_has_more_than_48_ms_of_delay(void **state)
{
    for (int rate_hz = LIMIT_LOWEST_RATE_HZ; rate_hz <= LIMIT_HIGHEST_RATE_HZ; rate_hz += 25)
        assert_true((STREAM_DELAY_HOPS + 1) * framing_for(rate_hz).hop * 1000 <= 48 * (size_t)rate_hz);
}

static void bands_keep_a_flat_spectrum_and_the_total(void **state)
{
    struct random random = {1};
    for (size_t bins = 2; bins <= MODEL_BINS; bins += 15) {
        struct bands bands;
        float per_bin[MODEL_BINS], per_band[MODEL_BINS];
        bands_init(&bands, bins, 2 + bins % 23);
        random_noise(&random, 1, per_bin, bins);
        bands_pool(&bands, per_bin, per_band);
        assert_near(vector_dot(per_band, bands.width, bands.count), vector_sum(per_bin, bins), 1e-4);
        for (size_t b = 0; b < bands.count; b++)
            per_band[b] = 3;
        bands_spread(&bands, per_band, per_bin);
        for (size_t k = 0; k < bins; k++)
            assert_near(per_bin[k], 3, 1e-6);
    }
}

static double exponential_integral(double from)
{
    const double step = 1e-3;
    double sum = 0;
    for (int i = 0; i < 20000; i++) /* over ln t */
        sum += step * exp(-from * exp((i + 0.5) * step));
    return sum;
}

static void lsa_gain_follows_its_integral(void **state)
{
    for (int prior_db = -25; prior_db <= 25; prior_db += 10)
        for (int posterior_db = -20; posterior_db <= 20; posterior_db += 4) {
            const double prior = pow(10, prior_db / 10.), posterior = pow(10, posterior_db / 10.),
                         wiener = prior / (1 + prior);
            assert_near(lsa_gain((float)prior, (float)posterior) /
                            (wiener * exp(exponential_integral(wiener * posterior) / 2)),
                        1, 0.02);
        }
}

/* White noise, with a burst 30 dB louder in every other half second. Returns the mean estimate over the truth, in dB.
 */
static double listen(struct enhancer *enhancer, float deviation, size_t seconds)
{
    struct random random = {seconds};
    float window[WINDOW] = {0};
    for (size_t row = 0; row < seconds * 125; row++) {
        memmove(window, window + HOP, (WINDOW - HOP) * sizeof *window);
        random_noise(&random, deviation * (row % 125 < 62 ? 1.F : 30.F), window + WINDOW - HOP, HOP);
        enhancer_listen(enhancer, window);
    }
    return 10 * log10(vector_sum(enhancer->noise.power, MODEL_BINS) / MODEL_BINS / ((double)deviation * deviation));
}

static void noise_is_tracked_through_bursts_steps_and_silence(void **state)
{
    struct error err;
    struct enhancer *enhancer = enhancer_create(RATE_HZ, NOISE_STRICT, &err);
    assert_ok(enhancer, &err);
    assert_near(listen(enhancer, 0.001F, 10), 0, 2);
    assert_near(listen(enhancer, 0.01F, 16), 0, 2);
    const float known = enhancer->noise.power[100];
    static const float silence[WINDOW];
    for (size_t row = 0; row < 1000; row++)
        enhancer_listen(enhancer, silence);
    assert_true(enhancer->noise.power[100] == known);
    assert_true(listen(enhancer, 0.001F, 2) < 6); /* a drop is followed at once */
    enhancer_destroy(enhancer);
}

static void a_transient_spectrum_adds_to_the_noise(void **state) /* eq. 28 */
{
    enum { BINS = 32 };
    float observed[BINS], stationary[BINS], transient[BINS], speech[BINS];
    for (size_t k = 0; k < BINS; k++) {
        observed[k] = 1000;
        stationary[k] = 1;
        transient[k] = k < 8 ? 0 : k < 16 ? 500 : 1000;
        speech[k] = 1000 - transient[k];
    }
    struct pool pool = {0};
    struct error err;
    struct omlsa omlsa = omlsa_new(&pool, BINS);
    assert_ok(pool_ok(&pool, &err), &err);
    for (size_t row = 0; row < 20; row++)
        omlsa_update(&omlsa, (struct omlsa_row){observed, stationary, transient, speech});
    assert_near(omlsa.gain[3], 1, 0.01);
    assert_near(omlsa.gain[12], lsa_gain(1, 2), 0.03);
    assert_true(omlsa.gain[28] * omlsa.gain[28] * observed[28] < stationary[28]);
    pool_release(&pool);
}

static void the_limiter_touches_only_what_would_clip(void **state)
{
    struct enhancer enhancer = {0};
    assert_true(enhancer_limit(&enhancer, -0.85F, 0.1F) == -0.85F);
    assert_true(enhancer_limit(&enhancer, 0.97F, 0.98F) == 0.97F);
    assert_near(enhancer_limit(&enhancer, 1.5F, 0.5F), 0.95, 0.04);
    assert_true(enhancer_limit(&enhancer, -1.5F, -1) == -1);
    assert_true(enhancer_limit(&enhancer, 3000, 2000) == 3000); /* floats on the scale of integers */
    assert_true(enhancer_limit(&enhancer, 50, 0.5F) == 50);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_rate_has_more_than_48_ms_of_delay),
        cmocka_unit_test(bands_keep_a_flat_spectrum_and_the_total),
        cmocka_unit_test(lsa_gain_follows_its_integral),
        cmocka_unit_test(noise_is_tracked_through_bursts_steps_and_silence),
        cmocka_unit_test(a_transient_spectrum_adds_to_the_noise),
        cmocka_unit_test(the_limiter_touches_only_what_would_clip),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
