#include "core/angle.h"
#include "core/array/bearing.h"
#include "core/array/cue.h"
#include "core/random.h"
#include "tests/twin.h"

#include <lapacke.h>

enum { MOST = 8 };

#define MISFIT 0.3 /* and the clarity, of a model that is assumed */
#define CLARITY 0.87

/* An array, and what each bin of it hears. */
struct scene {
    struct pool pool;
    struct array_model model;
    struct steering steering;
    struct array_search search;
    double complex heard[ARRAY_BINS][MOST];
    double complex inverse[ARRAY_BINS][MOST * MOST]; /* of the covariance of sound from everywhere */
    struct snapshot snapshot;
};

static double complex plane_wave(const struct geometry *geometry, size_t m, size_t k, const float s[3])
{
    const double hz = (double)(k + ARRAY_FIRST_BIN) * 62.5;
    return cexp(2 * M_PI * I * hz / 343 * vector_dot(geometry->place_m[m], s, 3));
}

static void invert_diffuse(const struct geometry *geometry, size_t k, double complex *inverse)
{
    const int n = (int)geometry->channels;
    double complex covariance[MOST * MOST];
    int pivots[MOST];
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            const double apart_m = sqrtf(vector_squared_distance(geometry->place_m[i], geometry->place_m[j], 3));
            const double phase = 2 * M_PI * (double)(k + ARRAY_FIRST_BIN) * 62.5 / 343 * apart_m;
            covariance[i * n + j] = i == j ? 1 + MISFIT : sin(phase) / phase;
            inverse[i * n + j] = i == j;
        }
    assert_int_equal(LAPACKE_zgesv(LAPACK_ROW_MAJOR, n, n, covariance, n, pivots, inverse, n), 0);
}

/* A plane wave from s in noise, of which a third of the bins have nothing else. */
static struct scene *stage(struct geometry geometry, const float s[3], double noise, struct random *random)
{
    struct error err;
    struct scene *scene = NEW(struct scene, 1, &err);
    const size_t channels = geometry.channels;
    geometry_centre(&geometry);
    assert_ok(scene && array_model_create(&scene->pool, &geometry, 0, &scene->model, &err) &&
                  steering_create(&scene->pool, &scene->model, ARRAY_BIN_RANGE, &scene->steering, &err) &&
                  array_search_create(&scene->pool, &scene->steering, &scene->search, &err),
              &err);
    cpack *covariance = POOL_NEW(&scene->pool, cpack, ARRAY_PACKS * triangle(channels));
    assert_non_null(covariance);
    for (size_t p = 0; p < ARRAY_PACKS; p++) {
        cpack x[MOST] = {0};
        for (size_t k = p * PACK; k < (p + 1) * PACK; k++) {
            invert_diffuse(&geometry, k, scene->inverse[k]);
            for (size_t m = 0; m < channels; m++) {
                scene->heard[k][m] = noise * CMPLX(random_gaussian(random), random_gaussian(random)) +
                                     (k % 3 ? plane_wave(&geometry, m, k, s) : 0);
                x[m].re[k % PACK] = (float)creal(scene->heard[k][m]);
                x[m].im[k % PACK] = (float)cimag(scene->heard[k][m]);
            }
        }
        hermitian_add_outer(covariance + p * triangle(channels), channels, pack_of(0), pack_of(1), x);
        scene->snapshot.weight[p] = pack_of(1);
    }
    snapshot_from_covariance(&scene->snapshot, &scene->steering, covariance);
    return scene;
}

static void strike(struct scene *scene)
{
    pool_release(&scene->pool);
    free(scene);
}

static double complex inner(const double complex *inverse, size_t n, const double complex *a, const double complex *b)
{
    double complex sum = 0;
    for (size_t i = 0; i < n; i++)
        for (size_t j = 0; j < n; j++)
            sum += conj(a[i]) * inverse[i * n + j] * b[j];
    return sum;
}

/* The formula of search.h, bin by bin and in double precision. */
static double slow_evidence(const struct scene *scene, const float s[3])
{
    const size_t n = scene->model.channels;
    double sum = 0;
    for (size_t k = 0; k < ARRAY_BINS; k++) {
        const double complex *x = scene->heard[k], *inverse = scene->inverse[k];
        double complex a[MOST];
        for (size_t m = 0; m < n; m++)
            a[m] = plane_wave(&scene->model.header->geometry, m, k, s);
        const double likeness =
            pow(cabs(inner(inverse, n, a, x)), 2) / creal(inner(inverse, n, a, a) * inner(inverse, n, x, x));
        sum += log((1 + (1 - CLARITY) / pow(1 - CLARITY * likeness, (double)n)) / 2);
    }
    return sum;
}

static void the_search_beats_every_direction_of_a_slow_one(void **state)
{
    struct random random = {1};
    for (uint32_t trial = 0; trial < 6; trial++) {
        struct geometry geometry = {.channels = 3 + trial};
        for (size_t m = 0; m < geometry.channels; m++)
            random_noise(&random, 0.03F, geometry.place_m[m], trial % 2 ? 3 : 2);
        const double azimuth_deg = random_uniform(&random, 0, 360), elevation_deg = random_uniform(&random, 0, 50);
        float s[3];
        direction_vector(azimuth_deg, elevation_deg, s);
        struct scene *scene = stage(geometry, s, 0.2, &random);
        const struct array_match match = array_search_find(&scene->search, &scene->snapshot);
        const double evidence = slow_evidence(scene, match.s);
        assert_near(match.evidence, evidence, 0.01 * evidence); /* the last short step is not evaluated */
        for (int point = 0; point < 500; point++) {
            direction_vector(point < 100 ? azimuth_deg + random_gaussian(&random) : random_uniform(&random, 0, 360),
                             point < 100 ? elevation_deg + random_gaussian(&random) : random_uniform(&random, -80, 80),
                             s);
            assert_true(slow_evidence(scene, s) < 1.005 * evidence);
        }
        const struct bearing bearing = bearing_resolve(&scene->model, &match);
        assert_near(angle_turn(azimuth_deg, bearing.azimuth_deg), 0, 1 + 3 * bearing.sigma_deg);
        assert_true(bearing.mirror_probability < 0.01);
        strike(scene);
    }
}

/* From there, a side lobe at 313 degrees lies nearer to a point of a coarse grid than the peak does. */
static void a_cube_hears_a_raised_source_and_not_its_side_lobe(void **state)
{
    struct geometry cube = {.channels = 8};
    for (size_t m = 0; m < cube.channels; m++)
        for (size_t axis = 0; axis < 3; axis++)
            cube.place_m[m][axis] = m >> axis & 1 ? 0.08F : -0.08F;
    float s[3];
    direction_vector(332, 45, s);
    struct scene *scene = stage(cube, s, 0.2, &(struct random){4});
    memset(scene->snapshot.weight, 0, array_bins_under(4500) * sizeof(float)); /* as in a hissed consonant */
    const struct array_match match = array_search_find(&scene->search, &scene->snapshot);
    const struct bearing bearing = bearing_resolve(&scene->model, &match);
    assert_near(angle_turn(332, bearing.azimuth_deg), 0, 1);
    assert_near(bearing.elevation_deg, 45, 2);
    strike(scene);
}

/* A line along y hears only sin(azimuth) cos(elevation). */
static void a_line_has_a_mirror_image_and_a_reach_that_covers_a_raised_talker(void **state)
{
    const struct geometry line = {4, .place_m = {{0, -0.06F}, {0, -0.02F}, {0, 0.02F}, {0, 0.06F}}};
    struct random random = {2};
    for (int azimuth_deg = 10; azimuth_deg < 90; azimuth_deg += 20)
        for (int elevation_deg = 0; elevation_deg <= 45; elevation_deg += 15) {
            float s[3];
            direction_vector(azimuth_deg, elevation_deg, s);
            struct scene *scene = stage(line, s, 0.05, &random);
            const struct array_match match = array_search_find(&scene->search, &scene->snapshot);
            const struct bearing bearing = bearing_resolve(&scene->model, &match);
            const double front_deg = asin(sin(bearing.azimuth_deg * RAD_PER_DEG)) / RAD_PER_DEG;
            assert_near(front_deg, asinf(s[1]) / RAD_PER_DEG, 2);
            assert_near(angle_turn(180 - bearing.azimuth_deg, bearing.mirror_deg), 0, 2);
            assert_near(bearing.mirror_probability, 0.5, 0.1);
            assert_near(front_deg, azimuth_deg, bearing.reach_deg + 2);
            strike(scene);
        }
}

static void a_notch_leaves_the_direction_of_a_source_under_a_louder_one(void **state)
{
    const struct geometry square = {4, .place_m = {{0.04F, 0}, {0, 0.04F}, {-0.04F, 0}, {0, -0.04F}}};
    float talker[3], fan[3];
    cpack pattern[ARRAY_PACKS * 4];
    direction_vector(70, 0, talker);
    direction_vector(110, 0, fan);
    struct scene *scene = stage(square, talker, 0.02, &(struct random){3});
    steering_whitened(&scene->steering, &(struct notch){0}, fan, pattern, NULL);
    for (size_t i = 0; i < COUNT_OF(pattern); i++)
        scene->snapshot.x[i] = cpack_add(scene->snapshot.x[i], cpack_scale(pattern[i], pack_of(2)));
    for (int notched = 0; notched < 2; notched++) {
        scene->snapshot.notch.pattern = notched ? pattern : NULL;
        for (size_t p = 0; p < ARRAY_PACKS; p++) {
            scene->snapshot.notch.depth[p] = pack_of(0.95F * (float)notched);
            notch_apply(pattern + 4 * p, scene->snapshot.notch.depth[p], 4, scene->snapshot.x + 4 * p);
            cpack_normalise(scene->snapshot.x + 4 * p, 4);
        }
        const struct array_match match = array_search_find(&scene->search, &scene->snapshot);
        assert_near(bearing_resolve(&scene->model, &match).azimuth_deg, notched ? 70 : 110, notched ? 2 : 12);
    }
    strike(scene);
}

static void the_network_answers_as_its_twin(void **state)
{
    float expected[8][ARRAY_JUDGEMENTS], features[ARRAY_FEATURES], judgements[ARRAY_JUDGEMENTS];
    twin_read("tests/core/array/confidence_twin.bin", expected, sizeof expected);
    for (size_t row = 0; row < COUNT_OF(expected); row++) {
        twin_signal(row * ARRAY_FEATURES, ARRAY_FEATURES, features);
        array_judge(features, judgements);
        for (size_t i = 0; i < ARRAY_JUDGEMENTS; i++)
            assert_near(judgements[i], expected[row][i], 0.01); /* inputs are rounded to 15 bits */
    }
}

static void a_damaged_model_is_refused(void **state)
{
    struct pool pool = {0};
    struct error err;
    struct array_model made, opened;
    assert_ok(array_model_create(&pool, &(struct geometry){2, .place_m = {{0.1F}, {-0.1F}}}, 1, &made, &err), &err);
    made.header->slot[1] = 2;
    assert_ok(array_model_open(made.part, 3, &opened, &err), &err);
    assert_false(array_model_open(made.part, 2, &opened, &err));
    assert_false(array_model_open((struct part){made.part.bytes, made.part.size - 8}, 3, &opened, &err));
    made.header->slot[1] = 0;
    assert_false(array_model_open(made.part, 3, &opened, &err));
    made.header->slot[1] = 2;
    made.diffuse[5] = NAN;
    assert_false(array_model_open(made.part, 3, &opened, &err));
    pool_release(&pool);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_search_beats_every_direction_of_a_slow_one),
        cmocka_unit_test(a_cube_hears_a_raised_source_and_not_its_side_lobe),
        cmocka_unit_test(a_line_has_a_mirror_image_and_a_reach_that_covers_a_raised_talker),
        cmocka_unit_test(a_notch_leaves_the_direction_of_a_source_under_a_louder_one),
        cmocka_unit_test(the_network_answers_as_its_twin),
        cmocka_unit_test(a_damaged_model_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
