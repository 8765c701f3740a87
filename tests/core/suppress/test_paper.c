/* The NL paper's synthetic experiment (section VI), from the parts that the suppressor is made of. Each event starts
 * with a frame, as the suppressor aligns them. */
#include "core/manifold/diffusion.h"
#include "core/manifold/kernel.h"
#include "core/manifold/neighbours.h"
#include "core/random.h"
#include "core/signal/stft.h"
#include "core/suppress/omlsa.h"
#include "core/vector.h"
#include "tests/check.h"

enum { FRAME = 256, BINS = FRAME / 2 + 1, FRAMES = 200, LENGTH = FRAMES * FRAME, ORDER = 4 };

static const float SOURCE[ORDER + 1] = {1, -0.9F, 0.6F, -0.3F, 0.15F}; /* 1 - a */

struct experiment {
    bool has_event[FRAMES];
    float transient[LENGTH], lead[ORDER + LENGTH], *measured;
    float whitened[LENGTH];
    struct graph graph;
    struct diffusion_map map;
    struct pool pool;
};

/* In place, from rest. */
static void inverse_filter(const float *taps, float *samples)
{
    for (size_t n = 0; n < LENGTH; n++)
        for (size_t l = 1; l <= MIN(n, ORDER); l++)
            samples[n] -= taps[l] * samples[n - l];
}

/* Eqs. 9 and 10, with the paper's three partials and its rate of 0.0005 events a sample. */
static void synthesise(struct experiment *e, double amplitude, double deviation)
{
    struct random random = {3};
    e->measured = e->lead + ORDER;
    random_noise(&random, 1, e->measured, LENGTH);
    inverse_filter(SOURCE, e->measured);
    for (size_t frame = 0; frame < FRAMES; frame++) {
        e->has_event[frame] = random_uniform(&random, 0, 1) < 0.0005 * FRAME;
        const double size = e->has_event[frame] * (amplitude + deviation * random_gaussian(&random));
        for (size_t n = 0; n < FRAME; n++) {
            const double phase = 2 * M_PI * 1600 * (double)n / 16000;
            e->transient[frame * FRAME + n] =
                (float)(size * exp(-(double)n / 40) * (sin(phase) + sin(2 * phase) + sin(4 * phase)));
        }
    }
    vector_add(e->measured, 1, e->transient, LENGTH);
}

/* Eq. 11, with the source's true coefficients. */
static void whiten(struct experiment *e)
{
    for (size_t lag = 0; lag <= ORDER; lag++)
        vector_add(e->whitened, SOURCE[lag], e->measured - lag, LENGTH);
}

/* Eq. 18, between all frames, on smoothed periodograms. */
static void build_graph(struct experiment *e)
{
    struct error err;
    struct stft *stft = stft_new(&e->pool, (struct stft_config){FRAME, FRAME, STFT_RECTANGLE});
    const struct matrix spectra = matrix_new(&e->pool, FRAMES, BINS);
    assert_ok(stft && pool_ok(&e->pool, &err), &err);
    for (size_t frame = 0; frame < FRAMES; frame++) {
        float power[BINS];
        stft_power(stft, e->whitened + frame * FRAME, power);
        smooth_over_bins(power, BINS, 4, matrix_row(spectra, frame));
    }
    struct neighbours nearest;
    struct scale_curve curve;
    assert_ok(nearest_among(&e->pool, spectra, FRAMES, &nearest, &err) &&
                  graph_from_neighbours(&e->pool, &nearest, &e->graph, &err),
              &err);
    scale_choose(&e->graph, NULL, &curve);
    /* At the curve's own scale the walk would never leave a well, and there would be no fall to see. */
    kernel_apply(&e->graph, (struct kernel){.scale = 6 * curve.scale});
    assert_ok(diffusion_map_build(&e->pool, &e->graph, 30, &e->map, &err), &err);
}

static struct experiment *run(double amplitude, double deviation)
{
    struct experiment *e = calloc(1, sizeof *e);
    assert_that(e, "out of memory");
    synthesise(e, amplitude, deviation);
    whiten(e);
    build_graph(e);
    return e;
}

static void finish(struct experiment *e)
{
    pool_release(&e->pool);
    free(e);
}

/* Eqs. 27 and 41. */
static double tsr_gain_db(const struct experiment *e, float *filtered)
{
    inverse_filter(SOURCE, filtered);
    return 10 * log10((double)vector_squared_distance(e->measured, e->transient, LENGTH) /
                      vector_squared_distance(filtered, e->transient, LENGTH));
}

/* Eq. 26, which gives any number of steps at one cost. */
static double gain_after(const struct experiment *e, double steps)
{
    static float filtered[LENGTH];
    double values[30];
    struct diffusion_map map = e->map;
    for (size_t j = 0; j < COUNT_OF(values); j++)
        values[j] = pow(map.values[j], steps);
    map.values = values;
    memcpy(filtered, e->whitened, sizeof filtered);
    const struct matrix signal = matrix_view(filtered, FRAMES, FRAME);
    struct error err;
    assert_ok(filter_graph(&map, signal, map.vectors, signal, &err), &err);
    return tsr_gain_db(e, filtered);
}

static void first_eigenvector_marks_the_transients(void **state) /* Fig. 3 */
{
    struct experiment *e = run(2, 0.003);
    float least_event = INFINITY, most_other = 0;
    for (size_t frame = 0; frame < FRAMES; frame++) {
        const float size = fabsf(matrix_row(e->map.vectors, frame)[0]);
        least_event = e->has_event[frame] ? smaller(least_event, size) : least_event;
        most_other = e->has_event[frame] ? most_other : larger(most_other, size);
    }
    assert_that(isfinite(least_event) && least_event > 10 * most_other, "%g against %g", least_event, most_other);
    finish(e);
}

static void gain_rises_levels_and_falls_with_the_steps(void **state) /* Fig. 5a, and eq. 35 */
{
    struct experiment *e = run(2, 0.003);
    const double relaxation = diffusion_relaxation_time(e->map.values[1]),
                 exit = diffusion_relaxation_time(e->map.values[0]);
    assert_that(exit > 100 * relaxation, "%g against %g", exit, relaxation);
    const double level_db = gain_after(e, ceil(4 * relaxation));
    static float once[LENGTH];
    struct error err;
    memcpy(once, e->whitened, sizeof once);
    assert_ok(filter_nonlocal(&e->graph, 1, matrix_view(once, FRAMES, FRAME), &err), &err);
    assert_that(tsr_gain_db(e, once) < level_db - 1 && level_db > 15, "the level is %g dB", level_db);
    assert_near(gain_after(e, ceil(exit / 20)), level_db, 1);
    assert_that(gain_after(e, ceil(3 * exit)) < level_db - 4, "no fall from %g dB", level_db);
    finish(e);
}

static void weaker_events_leave_their_well_sooner(void **state) /* Fig. 5c */
{
    struct experiment *strong = run(2, 0.003), *weak = run(1.5, 0.003);
    const double weak_exit = diffusion_relaxation_time(weak->map.values[0]);
    assert_true(weak_exit < diffusion_relaxation_time(strong->map.values[0]) / 3);
    assert_true(gain_after(weak, ceil(3 * weak_exit)) < gain_after(strong, ceil(3 * weak_exit)) - 1);
    finish(strong);
    finish(weak);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(first_eigenvector_marks_the_transients),
        cmocka_unit_test(gain_rises_levels_and_falls_with_the_steps),
        cmocka_unit_test(weaker_events_leave_their_well_sooner),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
