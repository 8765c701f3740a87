/* The suppressor's models, on data with a known answer. */
#include "core/random.h"
#include "core/suppress/detect/indicator.h"
#include "core/suppress/estimate/predict.h"
#include "core/vector.h"
#include "tests/check.h"

enum { ROWS = 120, BANDS = 24, EVERY = 30, LENGTH = 4 };

static float planted_transient(size_t row, size_t band)
{
    return row % EVERY >= 10 && row % EVERY < 10 + LENGTH ? (float)(4 + band) / (float)(1 << (row % EVERY - 10)) : 0;
}

static float planted_speech(size_t row, size_t band)
{
    const float swell = sinf((float)row / 9);
    return band % 3 ? 6 + 5 * swell : 6 - 5 * swell;
}

static void the_fit_parts_slow_speech_from_learnt_transients(void **state)
{
    struct pool pool = {0};
    struct error err;
    const struct matrix alone = matrix_new(&pool, ROWS, BANDS), mixed = matrix_new(&pool, ROWS, BANDS),
                        floor = matrix_new(&pool, ROWS, BANDS);
    const struct atoms atoms = atoms_new(&pool, 1, LENGTH, BANDS);
    struct fit fit = fit_new(&pool, mixed, floor, atoms, SPEECH_ATOM_UNIT, 3);
    assert_ok(pool_ok(&pool, &err), &err);
    for (size_t i = 0; i < ROWS * BANDS; i++) {
        alone.data[i] = planted_transient(i / BANDS, i % BANDS);
        mixed.data[i] = 2 * alone.data[i] + planted_speech(i / BANDS, i % BANDS);
    }
    assert_ok(atoms_learn(atoms, alone, floor, &err), &err);
    atoms_generic((struct atoms){SPEECH_ATOM_UNIT, 1, fit.speech_atoms});
    for (size_t row = 0; row < 3 * EVERY; row++) /* the last event is not open */
        fit_open(&fit, row, 1, 10);
    for (size_t i = 0; i < ROWS * SPEECH_ATOM_UNIT; i++)
        fit.speech_weights.data[i] = 1;
    fit_improve(&fit, 200, LEARN_SPEECH);
    vector_scale(alone.data, 2, ROWS * BANDS);
    const size_t open_cells = 3 * EVERY * BANDS;
    assert_near(vector_squared_distance(fit.transient.data, alone.data, open_cells) /
                    vector_dot(alone.data, alone.data, open_cells),
                0, 0.05);
    assert_true(vector_sum(matrix_row(fit.transient, 3 * EVERY + LENGTH), (EVERY - LENGTH) * BANDS) == 0);
    pool_release(&pool);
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
    struct event_graph events;
    struct kinds kinds;
    assert_ok(event_graph_build(pool, points, 6, &events, &err) && kinds_find(pool, &events, &kinds, &err) &&
                  kinds_average(&kinds, points, &err),
              &err);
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

static void error_probabilities_are_the_gaussians_tails(void **state) /* eqs. 37 and 38 */
{
    struct wells wells = {0};
    assert_true(isnan(well_spill(wells.transient)));
    const float values[] = {1, 2, 3, -1, -3, -5};
    for (size_t i = 0; i < COUNT_OF(values); i++)
        wells_add(&wells, values[i]);
    assert_near(well_spill(wells.transient), 0.02275, 1e-5); /* Phi(-2), from a table */
    assert_near(well_spill(wells.speech), 0.06681, 1e-5);    /* Phi(-1.5) */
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
        cmocka_unit_test(the_fit_parts_slow_speech_from_learnt_transients),
        cmocka_unit_test(kinds_are_found_and_averaged_apart),
        cmocka_unit_test(error_probabilities_are_the_gaussians_tails),
        cmocka_unit_test(only_a_repeat_is_predicted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
