#include "core/dense.h"
#include "core/random.h"
#include "tests/check.h"
#include "train/ripple/gaussian_process.h"

enum { SITES = 6 };

static const struct gaussian_process process = {.cell = {.width = 1, .of_ripple = true},
                                                .noise = 0.2,
                                                .coherent_deg = 1.5,
                                                .slow_deg = {3, 8, 20, 60},
                                                .variances = {0.6, 0.1, 0.1, 0.05, 0.05, 0.02}};

static double covariance(double apart_deg)
{
    const double power = exp(-pow(apart_deg / process.coherent_deg, 2));
    double sum = process.variances[0] * (0.8 * power + 0.2 * power * power);
    for (size_t p = 0; p < GP_SLOW_PARTS; p++) {
        const double r = sqrt(3) * fabs(apart_deg) / process.slow_deg[p];
        sum += process.variances[1 + p] * (1 + r) * exp(-r);
    }
    return sum;
}

static void prediction_equals_kriging_by_lapack(void **state)
{
    struct random random = {1};
    struct site list[SITES];
    float means[SITES];
    random_noise(&random, 1, means, SITES);
    for (size_t i = 0; i < SITES; i++)
        list[i] = (struct site){i, 2 * (double)i + random_uniform(&random, 0, 1), .mean = &means[i], .takes = i + 1};
    struct kriging run;
    kriging_prepare(&process, &(struct sites){list, SITES, false, 2}, 2, &run);
    for (int trial = 0; trial < 20; trial++) {
        const double at_deg = random_uniform(&random, -3, 14);
        double among[SITES][SITES], weights[SITES], mean = 0, variance = 0.92;
        for (size_t i = 0; i < SITES; i++) {
            weights[i] = covariance(list[i].azimuth_deg - at_deg);
            for (size_t j = 0; j < SITES; j++)
                among[i][j] = covariance(list[i].azimuth_deg - list[j].azimuth_deg) +
                              (i == j) * (0.02 + 0.2 / (double)list[i].takes);
        }
        struct error err;
        assert_ok(dense_solve((double *)among, SITES, weights, 1, &err), &err);
        for (size_t i = 0; i < SITES; i++) {
            mean += weights[i] * means[i];
            variance -= weights[i] * covariance(list[i].azimuth_deg - at_deg);
        }
        float predicted;
        assert_near(kriging_predict(&run, at_deg, &predicted), variance, 1e-3); /* the diagonal is raised by 1e-4 */
        assert_near(predicted, mean, 1e-3);
    }
}

static struct sites arranged(struct site *list, const double *azimuths_deg, size_t count)
{
    double scratch[64];
    for (size_t i = 0; i < count; i++)
        list[i] = (struct site){i, .azimuth_deg = azimuths_deg[i]};
    struct sites sites = {list, .count = count};
    sites_arrange(&sites, scratch);
    return sites;
}

static void an_arc_starts_after_its_widest_gap_and_a_sparse_stretch_is_no_hole(void **state)
{
    struct site list[11];
    const struct sites sites = arranged(list, (const double[]){2, 356, 0, -2, 4, 14, 24, 34, 36, 60, 62}, 11);
    assert_true(!sites.closed && sites.step_deg == 2);
    assert_near(list[0].azimuth_deg, 356, 1e-9);
    assert_near(list[10].azimuth_deg, 422, 1e-9);
    for (size_t i = 0; i < 11; i++)
        assert_int_equal(sites_hole_after(&sites, i), i == 8 || i == 10);
}

static void a_circle_goes_on_past_its_ends(void **state)
{
    struct site list[9];
    const struct sites sites = arranged(list, (const double[]){-180, -135, -90, -45, 0, 45, 90, 135, 180}, 9);
    assert_true(sites.closed);
    assert_near(sites_at(&sites, 9).azimuth_deg - sites_at(&sites, -1).azimuth_deg, 405, 1e-9);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(prediction_equals_kriging_by_lapack),
        cmocka_unit_test(an_arc_starts_after_its_widest_gap_and_a_sparse_stretch_is_no_hole),
        cmocka_unit_test(a_circle_goes_on_past_its_ends)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
