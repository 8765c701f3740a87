/* The suppressor's models, on data with a known answer. */
#include "core/random.h"
#include "core/suppress/detect/events.h"
#include "core/suppress/detect/kinds.h"
#include "core/suppress/estimate/predict.h"
#include "core/vector.h"
#include "tests/check.h"

static float planted_power(size_t kind, size_t band)
{
    return expf(3 * sinf((float)(band * (kind + 1)) / 5));
}

/* Speech 30 dB louder hides the lower half of a transient that is 100 times as strong as its example. */
static void the_dictionary_recalls_what_speech_hides(void **state)
{
    static struct dictionary dictionary;
    float power[BANDS], share[BANDS], recalled[RECALL_FEATURES][BANDS];
    for (size_t kind = 0; kind < 5; kind++) {
        for (size_t b = 0; b < BANDS; b++)
            power[b] = planted_power(kind, b);
        dictionary_add(&dictionary, power);
    }
    for (size_t b = 0; b < BANDS; b++) {
        power[b] = 100 * planted_power(3, b) * (b < BANDS / 2 ? 1000.F : 1.F);
        share[b] = b < BANDS / 2 ? 0.01F : 1; /* a guess that is ten times too high */
    }
    dictionary_recall(&dictionary, power, share, recalled);
    for (size_t b = 0; b < BANDS; b++) /* to within 1.5 dB */
        assert_near(recalled[0][b], b < BANDS / 2 ? squashed(logf(0.001F)) : 0, b < BANDS / 2 ? 0.1 : 0.17);
}

static void a_full_dictionary_keeps_its_examples(void **state)
{
    static struct dictionary dictionary;
    float power[BANDS] = {[7] = 1}, rise[BANDS] = {[7] = 3}, recognition[RECOGNITION_SIZE];
    dictionary_add(&dictionary, power);
    dictionary.lasting = 1;
    power[30] = 1e8F;
    for (size_t i = 0; i < 3 * DICTIONARY_ROWS; i++)
        dictionary_add(&dictionary, power);
    dictionary_recognise(&dictionary, rise, recognition);
    assert_near(recognition[BANDS], -log(0.01) - 1, 0.01); /* a cosine of 1 */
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
        float power[BANDS];
        struct shares shares = {0};
        for (size_t b = 0; b < BANDS; b++) {
            power[b] = transient + 1e-4F;
            shares.transient[b] = transient / power[b];
        }
        const struct event *event = event_finder_hear(&finder, power, &shares);
        if (!event)
            continue;
        assert_true(found < COUNT_OF(peaks));
        assert_near(event->frame, 128 * peaks[found++] + 256, 2); /* the centre of the peak's window */
        assert_near(event->frames, 3 * 128, 2);
    }
    assert_int_equal(found, COUNT_OF(peaks));
}

/* Event i is of kind i % count. Returns the kinds that are found, and the share of the scatter that averaging leaves.
 */
static struct kinds find_planted_kinds(struct pool *pool, size_t count, double *left)
{
    enum { EVENTS = 36, SIZE = 20 };
    struct random random = {count};
    struct error err;
    const struct matrix points = matrix_new(pool, EVENTS, SIZE);
    assert_ok(pool_ok(pool, &err), &err);
    random_noise(&random, 0.05F, points.data, EVENTS * SIZE);
    const double scatter = vector_dot(points.data, points.data, EVENTS * SIZE);
    for (size_t i = 0; i < EVENTS; i++)
        matrix_row(points, i)[i % count] += 1;
    struct kinds kinds;
    assert_ok(kinds_find(pool, points, &kinds, &err) && kinds_average(&kinds, points, &err), &err);
    for (size_t i = 0; i < EVENTS; i++)
        matrix_row(points, i)[i % count] -= 1;
    *left = vector_dot(points.data, points.data, EVENTS * SIZE) / scatter;
    return kinds;
}

static void kinds_are_found_and_averaged_apart(void **state)
{
    for (size_t count = 1; count <= 4; count++) {
        struct pool pool = {0};
        double left;
        const struct kinds kinds = find_planted_kinds(&pool, count, &left);
        assert_int_equal(kinds.count, count);
        for (size_t i = 0; i < kinds.coordinates.rows; i++)
            assert_int_equal(kinds.of_event[i], i % count);
        assert_near(left, 0, 0.25); /* the mean of a kind of nine leaves a ninth */
        pool_release(&pool);
    }
}

/* The event is the first source, turned and scaled, if they are related. Returns the error over the event's energy. */
static double prediction_error(bool related)
{
    enum { EVENT_ROWS = 10, BINS = 32, CELLS = EVENT_ROWS * BINS, SOURCES = 3 };
    static float complex spectra[SOURCES + 1][CELLS], event[CELLS];
    static float ones[CELLS];
    struct random random = {5};
    random_noise(&random, sqrtf(0.5F), (float *)spectra, 2 * (SOURCES + 1) * CELLS);
    random_noise(&random, sqrtf(0.5F), (float *)event, 2 * CELLS);
    for (size_t i = 0; i < CELLS; i++) {
        event[i] = related ? (0.6F - 0.8F * I) * spectra[1][i] : event[i];
        spectra[0][i] += event[i]; /* under speech as loud, where the best gain would leave half */
        ones[i] = 1;
    }
    struct pool pool = {0};
    struct error err;
    struct predictor predictor = predictor_new(&pool, CELLS);
    assert_ok(pool_ok(&pool, &err), &err);
    const struct matrix power = matrix_view(ones, EVENT_ROWS, BINS);
    predict_band(&predictor, matrix_view((float *)spectra, (SOURCES + 1) * EVENT_ROWS, 2 * BINS), power, power);
    pool_release(&pool);
    return vector_squared_distance((float *)spectra, (float *)event, 2 * CELLS) /
           vector_dot((float *)event, (float *)event, 2 * CELLS);
}

static void only_a_repeat_is_predicted(void **state)
{
    assert_near(prediction_error(true), 0, 0.03); /* three weights from 320 cells leave 1% */
    assert_near(prediction_error(false), 1, 1e-6);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_dictionary_recalls_what_speech_hides),
        cmocka_unit_test(a_full_dictionary_keeps_its_examples),
        cmocka_unit_test(events_start_at_peaks_and_end_30_db_down),
        cmocka_unit_test(kinds_are_found_and_averaged_apart),
        cmocka_unit_test(only_a_repeat_is_predicted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
