#include "core/array/delays.h"
#include "core/array/odds.h"
#include "core/array/response.h"
#include "core/random.h"
#include "tests/check.h"

#include <complex.h>

static void randomise(struct random *random, struct channel_spectra *x)
{
    for (size_t m = 0; m < ARRAY_MOST_CHANNELS; m++) {
        random_noise(random, 1, x->re[m], ARRAY_BINS);
        random_noise(random, 1, x->im[m], ARRAY_BINS);
    }
}

static void add(struct cross_spectra cross, const struct channel_spectra *x, float weight)
{
    float weights[ARRAY_BINS];
    for (size_t k = 0; k < ARRAY_BINS; k++)
        weights[k] = weight;
    cross_add(cross, x, weights);
}

static double complex at(const struct channel_spectra *x, size_t channel, size_t bin)
{
    return x->re[channel][bin] + I * x->im[channel][bin];
}

enum { SNAPSHOTS = 40, BIN = 17 };

static void whitened_snapshots_are_uncorrelated_and_can_be_restored(void **state)
{
    static struct channel_spectra x[SNAPSHOTS], white, back;
    for (size_t channels = 2; channels <= ARRAY_MOST_CHANNELS; channels += 7) {
        struct pool pool = {0};
        struct random random = {channels};
        const struct cross_spectra cross = cross_new(&pool, channels);
        for (size_t n = 0; n < SNAPSHOTS; n++) {
            randomise(&random, &x[n]);
            add(cross, &x[n], 1);
        }
        float trace[ARRAY_BINS];
        cross_trace(cross, trace);
        cross_make_whitener(cross, 0);
        double complex sums[ARRAY_MOST_CHANNELS][ARRAY_MOST_CHANNELS] = {0};
        for (size_t n = 0; n < SNAPSHOTS; n++) {
            cross_whiten(cross, &x[n], &white);
            cross_unwhiten(cross, &white, &back);
            for (size_t i = 0; i < channels; i++) {
                assert_near(cabs(at(&back, i, BIN) - at(&x[n], i, BIN)), 0, 1e-4); /* single precision */
                for (size_t j = 0; j < channels; j++)
                    sums[i][j] += at(&white, i, BIN) * conj(at(&white, j, BIN)) * (double)channels / trace[BIN];
            }
        }
        for (size_t i = 0; i < channels * channels; i++)
            assert_near(cabs(sums[i / channels][i % channels] - (i / channels == i % channels)), 0, 1e-4);
        pool_release(&pool);
    }
}

static void the_main_response_is_that_of_the_source_in_any_room(void **state)
{
    enum { CHANNELS = 5 };
    static struct channel_spectra x, source, found;
    struct pool pool = {0};
    struct random random = {1};
    const struct cross_spectra room = cross_new(&pool, CHANNELS), heard = cross_new(&pool, CHANNELS);
    for (size_t n = 0; n < SNAPSHOTS; n++) {
        randomise(&random, &x);
        add(room, &x, 1);
        add(heard, &x, 1.F / SNAPSHOTS);
    }
    randomise(&random, &source);
    randomise(&random, &found);
    add(heard, &source, 1);
    cross_make_whitener(room, 0);
    cross_main_response(heard, room, 40, &found);
    spectra_normalise(&source, CHANNELS, NULL);
    float re[ARRAY_BINS], im[ARRAY_BINS];
    spectra_inner(&source, &found, CHANNELS, re, im);
    for (size_t k = 0; k < ARRAY_BINS; k++)
        assert_near(hypotf(re[k], im[k]), 1, 1e-4);
    pool_release(&pool);
}

static void a_delay_turns_each_bin_and_is_found_again(void **state)
{
    const double delays_s[] = {-310e-6, 47e-6, 263e-6}; /* of mean 0 */
    static struct channel_spectra x;
    struct pool pool = {0};
    struct error err;
    struct correlator correlator;
    const struct cross_spectra cross = cross_new(&pool, COUNT_OF(delays_s));
    assert_ok(correlator_create(&pool, DELAY_LONGEST_S, &correlator, &err), &err);
    for (size_t m = 0; m < COUNT_OF(delays_s); m++) {
        response_of_delay(delays_s[m], x.re[m], x.im[m]);
        for (size_t k = 0; k < ARRAY_BINS; k++) {
            const double hz = (double)(k + ARRAY_FIRST_BIN) * ARRAY_BIN_HZ;
            assert_near(cabs(at(&x, m, k) - cexp(-2 * M_PI * I * hz * delays_s[m])), 0, 1e-4);
        }
    }
    add(cross, &x, 100);
    const struct cloud_delays found = delays_of_cloud(&correlator, cross, ARRAY_BINS);
    for (size_t m = 0; m < COUNT_OF(delays_s); m++)
        assert_near(found.delay_s[m], delays_s[m], 3e-7); /* a parabola through lags 16 microseconds apart */
    assert_near(found.clarity, 1, 0.03);
    pool_release(&pool);
}

/* For a uniform vote, the likeness has the density (channels - 1) (1 - likeness)^(channels - 2). */
static void odds_are_even_on_average_for_sound_from_everywhere(void **state)
{
    enum { STEPS = 20000 };
    for (size_t channels = 2; channels <= ARRAY_MOST_CHANNELS; channels++) {
        double mean = 0;
        for (size_t step = 0; step < STEPS; step++) {
            const double likeness = ((double)step + 0.5) / STEPS;
            mean += odds_of(odds_shape_of(channels), (float)likeness) * (double)(channels - 1) *
                    pow(1 - likeness, (double)channels - 2) / STEPS;
        }
        assert_near(mean, 1, 1e-3);
    }
}

static void a_damaged_model_is_refused(void **state)
{
    struct pool pool = {0};
    struct error err;
    struct array_model made, opened;
    assert_ok(array_model_create(&pool, &(struct channel_list){3, 2, {0, 2}}, ARRAY_BINS, &made, &err), &err);
    made.header->aperture_s = 1e-4;
    assert_ok(array_model_open(made.part, 3, &opened, &err), &err);
    assert_false(array_model_open(made.part, 2, &opened, &err));
    assert_false(array_model_open((struct part){made.part.bytes, made.part.size - 8}, 3, &opened, &err));
    made.header->channels.index[1] = 3;
    assert_false(array_model_open(made.part, 3, &opened, &err));
    made.header->channels.index[1] = 2;
    made.colours.data[5] = NAN;
    assert_false(array_model_open(made.part, 3, &opened, &err));
    pool_release(&pool);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(whitened_snapshots_are_uncorrelated_and_can_be_restored),
        cmocka_unit_test(the_main_response_is_that_of_the_source_in_any_room),
        cmocka_unit_test(a_delay_turns_each_bin_and_is_found_again),
        cmocka_unit_test(odds_are_even_on_average_for_sound_from_everywhere),
        cmocka_unit_test(a_damaged_model_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
