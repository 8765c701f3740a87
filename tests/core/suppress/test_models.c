/* The suppressor's models, on data with a known answer. */
#include "core/random.h"
#include "core/suppress/recording.h"
#include "core/vector.h"
#include "tests/check.h"

static void examples_last_and_are_an_even_choice_but_a_stream_keeps_the_latest(void **state)
{
    enum { LONG_ROWS = 4000, EVERY = 5, HALF = MOST_REPEATS / 2 };
    static const float complex spectrum[BAND_BINS] = {[9] = 1};
    struct separator *separators[2] = {0};
    for (size_t is_stream = 0; is_stream < 2; is_stream++) {
        struct error err;
        separators[is_stream] = separator_create(16000, separators[0], is_stream ? LEARN_LATEST : LEARN_EXAMPLES, &err);
        assert_ok(separators[is_stream], &err);
        struct repeats *repeats = &separators[is_stream]->repeats;
        for (size_t row = 0; row < LONG_ROWS; row++)
            repeats_learn(repeats, spectrum, row % EVERY == 0);
        assert_int_equal(repeats->count, is_stream ? MOST_REPEATS : HALF);
        double mean_row = 0;
        for (size_t i = repeats->count - HALF; i < repeats->count; i++)
            mean_row += (double)repeats->known[i].row / HALF;
        assert_near(mean_row / LONG_ROWS, is_stream ? 0.92 : 0.5,
                    0.12); /* the mean of 32 even draws scatters by 0.05 */
    }
    for (size_t i = 0; i < HALF; i++)
        assert_int_equal(separators[1]->repeats.known[i].row, separators[0]->repeats.known[i].row);
    separator_destroy(separators[0]);
    separator_destroy(separators[1]);
}

/* Clicks that fall by 8 dB a row, in a steady sound that is 40 dB down. */
static void events_start_at_peaks_and_end_30_db_down(void **state)
{
    static const size_t peaks[] = {20, 50, 55, 90};
    static struct event_finder finder;
    event_finder_init(&finder, 16000);
    size_t found = 0;
    float transient = 0;
    for (size_t row = 0, next = 0; row < 120; row++) {
        const bool peak = next < COUNT_OF(peaks) && row == peaks[next];
        transient = peak ? 1 : transient * 0.158F;
        next += peak;
        float power[BANDS], share[BANDS];
        for (size_t b = 0; b < BANDS; b++) {
            power[b] = transient + 1e-4F;
            share[b] = transient / power[b];
        }
        const struct event *event = event_finder_hear(&finder, power, share, 0.5F);
        if (!event)
            continue;
        assert_true(found < COUNT_OF(peaks));
        assert_near(event->frame, 128 * peaks[found++] + 256, 2); /* the centre of the peak's window */
        assert_near(event->frames, 3 * 128, 2);
    }
    assert_int_equal(found, COUNT_OF(peaks));
}

static void planted_kinds_are_found(void **state)
{
    static struct event events[36];
    for (size_t count = 1; count <= 4; count++) {
        struct random random = {count};
        struct error err;
        for (size_t i = 0; i < COUNT_OF(events); i++) {
            random_noise(&random, 0.05F, events[i].pattern, 20);
            events[i].pattern[i % count] += 1;
        }
        assert_ok(events_cluster((struct event_list){events, COUNT_OF(events)}, &err), &err);
        for (size_t i = 0; i < COUNT_OF(events); i++)
            assert_int_equal(events[i].kind, i % count);
    }
}

enum { ROWS = 120, FRAMES = (ROWS + HOPS_PER_WINDOW) * MODEL_HOP, BLOW_FRAMES = 1500, FIRST_ROW = 20, SECOND_ROW = 80 };

static void add_blow(uint64_t seed, float strength, float *samples)
{
    struct random random = {seed};
    for (size_t n = 0; n < BLOW_FRAMES; n++)
        samples[n] += strength * (float)(random_gaussian(&random) * exp(-(double)n / 300));
}

/* One blow is learnt. Another follows, off the grid of hops, in noise. Returns the share of it that is not predicted.
 */
static double unpredicted_share(uint64_t second_seed)
{
    static float blows[FRAMES], sound[FRAMES];
    memset(blows, 0, sizeof blows);
    add_blow(1, 1, blows + FIRST_ROW * MODEL_HOP + MODEL_WINDOW / 2 - 100);
    add_blow(second_seed, -3, blows + SECOND_ROW * MODEL_HOP + 37);
    random_noise(&(struct random){9}, 0.3F, sound, FRAMES);
    vector_add(sound, 1, blows, FRAMES);
    struct error err;
    struct separator *separator = separator_create(16000, NULL, LEARN_LATEST, &err);
    struct pool pool = {0};
    struct stft *stft = framing_stft(&pool, MODEL_WINDOW);
    assert_ok(separator && pool_ok(&pool, &err), &err);
    double error = 0, energy = 0;
    for (size_t row = 0; row < ROWS; row++) {
        separator_describe(separator, stft_forward(stft, sound + row * MODEL_HOP));
        const float complex *truth = stft_forward(stft, blows + (row - MIN(row, ROWS_AHEAD)) * MODEL_HOP);
        for (size_t k = LOWEST_BIN; row > SECOND_ROW - 10 && k < BAND_BINS; k++) {
            error += squared_magnitude(truth[k] - separator->row.taps[TAP_REPEAT][k]);
            energy += squared_magnitude(truth[k]);
        }
        repeats_learn(&separator->repeats, truth, row == FIRST_ROW + ROWS_AHEAD + 1);
    }
    separator_destroy(separator);
    pool_release(&pool);
    return error / energy;
}

static void only_a_repeat_is_predicted(void **state)
{
    assert_near(unpredicted_share(1), 0, 0.02);
    assert_near(unpredicted_share(2), 1, 0.15); /* a few weights fit a little of anything */
}

/* 137 Hz, whose period is no whole number of frames. */
static void a_periodic_sound_equals_its_combs(void **state)
{
    static float sound[FRAMES];
    for (size_t n = 0; n < FRAMES; n++)
        for (int order = 1; order <= 20; order++)
            sound[n] += (float)(sin(2 * M_PI * 137 * order * (double)n / 16000 + order * order) / order);
    struct error err;
    struct separator *separator = separator_create(16000, NULL, LEARN_LATEST, &err);
    assert_ok(separator, &err);
    for (size_t row = 0; row < 20; row++)
        separator_describe(separator, stft_forward(separator->stft, sound + row * MODEL_HOP));
    float energies[TAPS] = {0};
    for (size_t tap = 0; tap < TAPS; tap++)
        for (size_t k = 0; k < BAND_BINS; k++)
            energies[tap] += squared_magnitude(separator->row.taps[tap][k]);
    for (size_t tap = TAP_COMBS; tap < TAP_REPEAT; tap++) /* blending two rows widens the window a little */
        assert_near(energies[tap] / energies[TAP_OWN], 0, 0.02);
    separator_destroy(separator);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(examples_last_and_are_an_even_choice_but_a_stream_keeps_the_latest),
        cmocka_unit_test(events_start_at_peaks_and_end_30_db_down),
        cmocka_unit_test(planted_kinds_are_found),
        cmocka_unit_test(only_a_repeat_is_predicted),
        cmocka_unit_test(a_periodic_sound_equals_its_combs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
