#include "core/random.h"
#include "tests/check.h"
#include "train/array/heights.h"

enum { STOPS = 12 };

/* A share of the coherence of a diffuse field. One room's echoes move it by the ripple, in each 625 Hz. */
static void reverberate(const struct geometry *geometry, double share, double ripple, struct random *random,
                        cpack *covariance)
{
    for (size_t i = 0; i < geometry->channels; i++)
        for (size_t j = 0; j <= i; j++) {
            double off = 0;
            for (size_t k = 0; k < ARRAY_BINS; k++) {
                const double phase = array_wave_number(k) * geometry_distance_m(geometry, i, j);
                off = k % 10 ? off : ripple * random_gaussian(random);
                covariance[k / PACK * triangle(geometry->channels) + triangle(i) + j].re[k % PACK] =
                    i == j ? 1 : (float)(share * sin(phase) / phase + off);
            }
        }
}

/* What is found of a geometry that a level sweep has shown from above. */
static struct geometry with_heights_found(const struct geometry *truth, double share, double ripple,
                                          struct random *random)
{
    struct pool pool = {0};
    struct error err;
    struct array_clouds clouds;
    struct array_model model;
    struct steering steering;
    struct sighting sightings[STOPS];
    struct geometry found = *truth;
    for (size_t m = 0; m < found.channels; m++)
        found.place_m[m][2] = 0;
    assert_ok(array_clouds_create(&pool, STOPS, found.channels, found.channels, &clouds, &err) &&
                  array_model_create(&pool, &found, 0, &model, &err) &&
                  steering_create(&pool, &model, ARRAY_BIN_RANGE, &steering, &err),
              &err);
    for (size_t n = 0; n < STOPS; n++)
        sightings[n] = sighting_of(&clouds, n, 360.0 * (double)n / STOPS, 0);
    reverberate(truth, share, ripple, random, clouds.reverberant);
    heights_find(&clouds, sightings, STOPS, 0, &steering, &found);
    pool_release(&pool);
    return found;
}

static void assert_distances(const struct geometry *truth, double ripple, double within_m)
{
    struct random random = {1};
    for (int room = 0; room < 4; room++) {
        const struct geometry found = with_heights_found(truth, 1, ripple, &random);
        for (size_t i = 0; i < truth->channels; i++)
            for (size_t j = 0; j < i; j++)
                assert_near(geometry_distance_m(&found, i, j), geometry_distance_m(truth, i, j), within_m);
    }
}

/* As an ambisonic microphone is: a preference for low heights must not flatten it. */
static void a_small_tetrahedron_gets_its_heights(void **state)
{
    const float a = 0.01F;
    assert_distances(&(struct geometry){4, .place_m = {{a, a, a}, {a, -a, -a}, {-a, a, -a}, {-a, -a, a}}}, 0.02, 0.002);
}

static void a_flat_array_stays_flat(void **state)
{
    const float a = 0.04F;
    assert_distances(&(struct geometry){4, .place_m = {{a, 0}, {0, a}, {-a, 0}, {0, -a}}}, 0.05, 0);
}

/* Where its capsules are hardly coherent, they would fit as well over a metre apart. */
static void a_large_cube_is_not_stretched(void **state)
{
    struct geometry cube = {.channels = 8};
    for (size_t m = 0; m < cube.channels; m++)
        for (size_t axis = 0; axis < 3; axis++)
            cube.place_m[m][axis] = m >> axis & 1 ? 0.08F : -0.08F;
    assert_distances(&cube, 0.05, 0.02);
    const struct geometry found = with_heights_found(&cube, 0.2, 0.06, &(struct random){1});
    assert_true(geometry_span_m(&found) < 1.5 * geometry_span_m(&cube));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_small_tetrahedron_gets_its_heights),
        cmocka_unit_test(a_flat_array_stays_flat),
        cmocka_unit_test(a_large_cube_is_not_stretched),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
