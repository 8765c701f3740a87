#include "core/angle.h"
#include "core/random.h"
#include "core/ripple/match.h"
#include "tests/check.h"

enum { CLASSES = 720, RUN = 32 };

static struct pool pool;

/* A circle whose map is the exact one: the harmonics of the angle. */
static int make_circle(void **state)
{
    struct error err;
    static struct ripple_model circle;
    struct ripple_model *model = *state = &circle;
    assert_ok(ripple_model_create(&pool, (struct ripple_sizes){1, .classes = CLASSES, .closed = 1},
                                  &(struct ripple_cell){0}, model, &err),
              &err);
    model->header->spacing_deg = 360. / CLASSES;
    for (size_t i = 0; i < CLASSES; i++)
        for (size_t j = 0; j < MAP_COORDINATES; j++) {
            const size_t harmonic = j / 2 + 1;
            matrix_row(model->class_coordinates, i)[j] =
                (float)cos(2 * M_PI * (double)(harmonic * i) / CLASSES - (double)(j % 2) * M_PI_2);
        }
    return 0;
}

static int destroy_circle(void **state)
{
    pool_release(&pool);
    return 0;
}

static float gaussian_evidence(size_t class_index, double at_deg, double sigma_deg)
{
    return (float)(100 - pow(angle_turn(at_deg, (double)class_index * 360 / CLASSES) / sigma_deg, 2) / 2);
}

static void a_gaussian_peak_extends_to_its_mean_also_across_zero(void **state)
{
    struct random random = {1};
    for (int trial = 0; trial < 200; trial++) {
        const double at_deg = angle_from(0, random_uniform(&random, -10, 10)),
                     sigma_deg = random_uniform(&random, 0.08, 0.9);
        const size_t first = ((size_t)(at_deg * CLASSES / 360) + CLASSES - RUN / 2) % CLASSES;
        float evidence[RUN];
        for (size_t i = 0; i < RUN; i++)
            evidence[i] = gaussian_evidence(first + i, at_deg, sigma_deg);
        const struct match peak = match_resolve(*state, (struct class_set){RUN, .first = first}, evidence);
        assert_near(angle_turn(at_deg, peak.azimuth_deg), 0, 0.005); /* a hundredth of the classes' spacing */
        assert_near(peak.spread_deg, M_SQRT2 * sigma_deg, 0.01);     /* the spread is taken at a temperature of 2 */
        assert_near(peak.evidence, 100, 0.1);
        assert_near(peak.coordinates[1], sin(at_deg * RAD_PER_DEG), 2e-4); /* the map curves under a wide peak */
    }
}

static void two_peaks_are_not_averaged_but_widen_the_spread(void **state)
{
    float evidence[RUN];
    for (size_t i = 0; i < RUN; i++)
        evidence[i] = fmaxf(gaussian_evidence(i, 5.2, 0.3), gaussian_evidence(i, 9, 0.3) - 0.5F);
    const struct match peak = match_resolve(*state, (struct class_set){.count = RUN}, evidence);
    assert_near(peak.azimuth_deg, 5.2, 0.01);
    assert_true(peak.spread_deg > 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_gaussian_peak_extends_to_its_mean_also_across_zero),
                                       cmocka_unit_test(two_peaks_are_not_averaged_but_widen_the_spread)};
    return cmocka_run_group_tests(tests, make_circle, destroy_circle);
}
