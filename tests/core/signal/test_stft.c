#include "core/random.h"
#include "core/signal/stft.h"
#include "tests/check.h"

enum { WINDOW = 64, LENGTH = 4 * WINDOW };

static void forward_equals_the_direct_sum(void **state)
{
    struct error err;
    struct pool pool = {0};
    struct stft *stft = stft_new(&pool, (struct stft_config){WINDOW, WINDOW / 2, STFT_HANN});
    assert_ok(pool_ok(&pool, &err), &err);
    float samples[WINDOW], power[WINDOW / 2 + 1];
    random_noise(&(struct random){1}, 1, samples, WINDOW);
    stft_power(stft, samples, power);
    const float complex *spectrum = stft_forward(stft, samples);
    for (size_t k = 0; k < stft_bins(stft); k++) {
        double complex sum = 0;
        for (size_t n = 0; n < WINDOW; n++)
            sum += (0.5 - 0.5 * cos(2 * M_PI * n / WINDOW)) * samples[n] * cexp(-2 * M_PI * I * k * n / WINDOW);
        assert_near(cabs(spectrum[k] - sum), 0, 1e-5);                          /* single-precision rounding */
        assert_near(power[k], cabs(sum) * cabs(sum) / (3. * WINDOW / 8), 1e-5); /* Hann's mean square is 3/8 */
    }
    pool_release(&pool);
}

static void overlapped_inverses_add_up_to_the_signal(void **state)
{
    const struct stft_config configs[] = {
        {WINDOW, 16, STFT_HANN}, {WINDOW, 24, STFT_HANN}, {WINDOW, 32, STFT_ROOT_HANN}};
    for (size_t c = 0; c < 3; c++) {
        struct error err;
        struct pool pool = {0};
        struct stft *stft = stft_new(&pool, configs[c]);
        assert_ok(pool_ok(&pool, &err), &err);
        float samples[LENGTH], sum[LENGTH] = {0};
        random_noise(&(struct random){c}, 1, samples, LENGTH);
        for (size_t at = 0; at + WINDOW <= LENGTH; at += configs[c].hop_frames)
            stft_add_inverse(stft, stft_forward(stft, samples + at), sum + at);
        for (size_t n = WINDOW; n < LENGTH - WINDOW; n++)
            assert_near(sum[n], samples[n], 1e-5);
        pool_release(&pool);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(forward_equals_the_direct_sum),
                                       cmocka_unit_test(overlapped_inverses_add_up_to_the_signal)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
