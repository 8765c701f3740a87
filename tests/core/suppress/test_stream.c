/* The way through the suppressor: bands, OM-LSA, and the stream's entries. */
#include "core/limits.h"
#include "core/random.h"
#include "core/suppress/omlsa.h"
#include "core/suppress/stream.h"
#include "core/vector.h"
#include "sim/talker.h"
#include "tests/check.h"

static void no_rate_has_more_than_48_ms_of_delay(void **state)
{
    for (int rate_hz = LIMIT_LOWEST_RATE_HZ; rate_hz <= LIMIT_HIGHEST_RATE_HZ; rate_hz += 25)
        assert_true((STREAM_DELAY_HOPS + 1) * framing_for(rate_hz).hop * 1000 <= 48 * (size_t)rate_hz);
}

static void bands_keep_a_flat_spectrum_and_the_total(void **state)
{
    struct bands bands;
    float per_bin[BAND_BINS][BAND_LANES], per_band[BANDS][BAND_LANES], difference = 0;
    bands_init(&bands);
    random_noise(&(struct random){1}, 1, *per_bin, BAND_BINS * BAND_LANES);
    bands_pool(&bands, per_bin, per_band);
    for (size_t k = LOWEST_BIN; k < BAND_BINS; k++)
        difference += per_bin[k][5];
    for (size_t b = 0; b < BANDS; b++) {
        difference -= per_band[b][5] * bands.width[b];
        per_band[b][2] = 3;
    }
    assert_near(difference, 0, 1e-4);
    bands_spread(&bands, per_band, per_bin);
    for (size_t k = 0; k < BAND_BINS; k++)
        assert_near(per_bin[k][2], 3, 1e-6);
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
static double listen(struct omlsa *omlsa, float noise, size_t seconds)
{
    struct random random = {seconds};
    float power[BAND_BINS];
    for (size_t row = 0; row < seconds * 125; row++) {
        for (size_t k = 0; k < BAND_BINS; k++)
            power[k] = noise * (row % 125 < 62 ? 1.F : 1000.F) * -logf((float)random_uniform(&random, 1e-9, 1));
        omlsa_update(omlsa, power, false);
    }
    return 10 * log10(vector_sum(omlsa->noise, BAND_BINS) / BAND_BINS / (double)noise);
}

static void noise_is_tracked_through_bursts_steps_and_a_mute(void **state)
{
    struct pool pool = {0};
    struct error err;
    struct omlsa omlsa = omlsa_new(&pool, BAND_BINS);
    assert_ok(pool_ok(&pool, &err), &err);
    assert_near(listen(&omlsa, 1, 5), 0, 2);
    assert_near(listen(&omlsa, 100, 5), 0, 2);
    static const float silence[BAND_BINS];
    for (size_t row = 0; row < 1000; row++)
        omlsa_update(&omlsa, silence, true);
    assert_near(10 * log10(vector_sum(omlsa.noise, BAND_BINS) / BAND_BINS / 100.), 0, 2);
    pool_release(&pool);
}

enum { FRAMES = 12000 };

/* In place, in blocks of random lengths. Returns the delay. */
static size_t run_stream(int rate_hz, float depth_db, size_t longest_block, float *sound)
{
    struct error err;
    struct random random = {longest_block};
    struct stream *stream = stream_create(&(struct stream_config){rate_hz, .settings = {.depth_db = depth_db}}, &err);
    assert_ok(stream, &err);
    for (size_t done = 0, frames; done < FRAMES; done += frames) {
        frames = random_bits(&random) % (MIN(longest_block, FRAMES - done) + 1);
        stream_process(stream, sound + done, sound + done, frames);
    }
    const size_t delay = stream_delay_frames(stream);
    stream_destroy(stream);
    return delay;
}

static void a_stream_is_late_by_what_it_says_whatever_its_blocks(void **state)
{
    static float sound[FRAMES], untouched[FRAMES], small[FRAMES], large[FRAMES];
    static const int rates_hz[] = {8000, 16250, 44100, 96000};
    random_noise(&(struct random){1}, 0.1F, sound, FRAMES);
    for (size_t i = 0; i < COUNT_OF(rates_hz); i++) {
        const size_t delay = run_stream(rates_hz[i], 0, 700, memcpy(untouched, sound, sizeof sound));
        assert_memory_equal(untouched + delay, sound, (FRAMES - delay) * sizeof *sound);
        run_stream(rates_hz[i], 40, 3, memcpy(small, sound, sizeof sound));
        run_stream(rates_hz[i], 40, 5000, memcpy(large, sound, sizeof sound));
        assert_memory_equal(small, large, sizeof small);
    }
}

static void a_stream_outlives_samples_that_are_not_numbers(void **state)
{
    static float sound[FRAMES];
    random_noise(&(struct random){1}, 0.1F, sound, FRAMES);
    sound[0] = sound[3000] = NAN;
    sound[4000] = -INFINITY;
    sound[5000] = 3e38F;
    sound[6000] = 9e9F;
    run_stream(48000, 40, 256, sound);
    assert_true(isfinite(vector_sum(sound, FRAMES)));
}

static void spectra_give_what_samples_give(void **state)
{
    static float sound[FRAMES], expected[FRAMES], sum[FRAMES];
    struct voice voice = voice_draw(1, 16000);
    const size_t overlap = MODEL_WINDOW - MODEL_HOP;
    voice_speak(&voice, sound + MODEL_WINDOW, FRAMES - MODEL_WINDOW);
    random_noise(&(struct random){1}, 3, sound + 5000, 60);
    vector_scale(sound, 0.03F, FRAMES);
    memcpy(expected, sound + overlap, (FRAMES - overlap) * sizeof *sound);
    const size_t delay = run_stream(16000, 40, 100, expected);

    struct error err;
    struct stream *stream = stream_create(&(struct stream_config){16000, .settings = {.depth_db = 40}}, &err);
    struct pool pool = {0};
    struct stft *stft = framing_stft(&pool, MODEL_WINDOW);
    assert_ok(stream && pool_ok(&pool, &err), &err);
    for (size_t start = 0; start + MODEL_WINDOW <= FRAMES; start += MODEL_HOP) {
        float complex spectrum[BAND_BINS];
        stream_process_spectrum(stream, stft_forward(stft, sound + start), spectrum);
        stft_add_inverse(stft, spectrum, sum + start);
    }
    for (size_t n = 0; n < FRAMES - 4 * MODEL_WINDOW; n++)
        assert_near(sum[overlap + ROWS_AHEAD * MODEL_HOP + n], expected[delay + n], 1e-6);
    assert_true(vector_squared_distance(expected + delay, sound + overlap, FRAMES - 4 * MODEL_WINDOW) > 0.1);
    stream_destroy(stream);
    pool_release(&pool);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_rate_has_more_than_48_ms_of_delay),
        cmocka_unit_test(bands_keep_a_flat_spectrum_and_the_total),
        cmocka_unit_test(lsa_gain_follows_its_integral),
        cmocka_unit_test(noise_is_tracked_through_bursts_steps_and_a_mute),
        cmocka_unit_test(a_stream_is_late_by_what_it_says_whatever_its_blocks),
        cmocka_unit_test(a_stream_outlives_samples_that_are_not_numbers),
        cmocka_unit_test(spectra_give_what_samples_give),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
