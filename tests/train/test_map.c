#include "core/angle.h"
#include "core/random.h"
#include "tests/train/rig_store.h"
#include "train/cue_trainer.h"
#include "train/place/labels.h"
#include "train/place/order.h"

enum { CLOUDS = 60 };

static struct pool pool;
static struct separations separations;

/* The review's experiment: an arc of 60 degrees in steps of 1, at 2 m. Nothing below looks at the labels. */
static int measure_arc(void **state)
{
    assert_int_equal(scratch_enter(state), 0);
    simulated_rig_destroy(rig_store(
        "arc.db",
        (struct simulated_plan){.step_deg = 1, .angles = CLOUDS, .passes = 4, .frames = SIMULATED_SWEEP_RATE_HZ}));
    struct error err;
    struct corpus corpus;
    struct cue_metric metric;
    struct store *store = store_open("arc.db", STORE_READ, &err);
    assert_ok(store && corpus_read(&pool, store, NULL, NULL, &corpus, &err) &&
                  ripple_trainer_measure(corpus.trainers[TRAINER_RIPPLE], &pool, &corpus,
                                         &(struct suspects){.pool = &pool}, &metric, &err),
              &err);
    separations = metric.separations;
    corpus_end(&corpus);
    for (size_t n = 0; n < CLOUDS; n++)
        assert_near(corpus.clouds[n].label_deg, (double)n, 0);
    store_close(store);
    return 0;
}

static int release_arc(void **state)
{
    pool_release(&pool);
    return scratch_leave(state);
}

/* The map of the arc, when the clouds are labelled in the given order and with steps that grow. */
static struct map map_of_arc(const size_t *site_of, double growth_deg)
{
    struct site list[CLOUDS];
    for (size_t n = 0; n < CLOUDS; n++)
        list[site_of[n]] = (struct site){n, .azimuth_deg = (double)site_of[n] * (1 + growth_deg * (double)site_of[n])};
    struct error err;
    struct chains chains;
    struct map map;
    assert_ok(chains_find(&pool, &separations, NULL, &chains, &err) &&
                  map_from_chains(&pool, &chains, site_of, &(struct sites){list, CLOUDS, false, 1}, &map, &err),
              &err);
    return map;
}

/* The review's Fig. 4b. On a line the first eigenfunction is sqrt(2) cos(pi x). */
static void the_first_coordinate_follows_the_azimuth(void **state)
{
    size_t site_of[CLOUDS];
    for (size_t n = 0; n < CLOUDS; n++)
        site_of[n] = n;
    const struct map map = map_of_arc(site_of, 0);
    assert_int_equal(map.labelled_links, 0);
    for (size_t n = 0; n < CLOUDS; n++) {
        assert_true(n == 0 || *matrix_row(map.coordinates, n) < *matrix_row(map.coordinates, n - 1));
        assert_near(*matrix_row(map.coordinates, n), M_SQRT2 * cos(M_PI * ((double)n + 0.5) / CLOUDS), 0.1);
    }
}

static void the_labels_do_not_shape_the_map(void **state)
{
    size_t true_sites[CLOUDS], wrong_sites[CLOUDS];
    for (size_t n = 0; n < CLOUDS; n++) {
        true_sites[n] = n;
        wrong_sites[n] = n == 20 ? 22 : n == 22 ? 20 : n;
    }
    const struct map right = map_of_arc(true_sites, 0), wrong = map_of_arc(wrong_sites, 0.05);
    for (size_t n = 0; n < CLOUDS; n++)
        for (size_t j = 0; j < MAP_COORDINATES; j++)
            assert_near(matrix_row(wrong.coordinates, wrong_sites[n])[j], matrix_row(right.coordinates, n)[j], 1e-3);
}

/* The review's eq. 5. */
static void the_intrinsic_distance_is_the_length_along_the_arc(void **state)
{
    assert_true(separations.to_scale);
    for (size_t steps = 1; steps <= 2; steps++) {
        double sum_m = 0;
        for (size_t n = steps; n < CLOUDS; n++)
            sum_m += separation_between(&separations, n - steps, n).length_m;
        /* A shoebox's field is not quite diffuse. */
        assert_near(sum_m / (double)(CLOUDS - steps) / (2 * (double)steps * RAD_PER_DEG), 1, 0.15);
    }
}

static size_t count_true_links(const struct chain *chain)
{
    size_t count = 0;
    for (size_t i = 1; i < chain->count; i++)
        count += labs((long)chain->links[i].cloud - (long)chain->links[i - 1].cloud) == 1;
    return count;
}

/* Two stretches of a line, far apart on it, that sound more alike than some true neighbours do. */
static void a_false_edge_is_pruned(void **state)
{
    static struct separation pairs[CLOUDS * CLOUDS];
    for (size_t one = 0; one < CLOUDS; one++)
        for (size_t other = 0; other < CLOUDS; other++) {
            const float steps = fabsf((float)one - (float)other);
            pairs[one * CLOUDS + other] = (struct separation){0.1F * steps, 1e-4F, steps == 1 ? 40 : 0};
        }
    pairs[29 * CLOUDS + 30].evidence = pairs[30 * CLOUDS + 29].evidence = 10;
    pairs[15 * CLOUDS + 45] = pairs[45 * CLOUDS + 15] = (struct separation){0.12F, 1e-4F, 30};
    struct error err;
    struct chains chains;
    assert_ok(chains_find(&pool, &(struct separations){CLOUDS, pairs, true}, NULL, &chains, &err), &err);
    assert_int_equal(count_true_links(chains.chains), CLOUDS - 1);
}

/* The ends of two wide steps each sound more like the other step's than like their own neighbours. */
static void the_pivots_undo_a_fold(void **state)
{
    static struct separation pairs[CLOUDS * CLOUDS];
    double label_deg[CLOUDS];
    struct corpus_cloud clouds[CLOUDS];
    struct cloud_place heard[CLOUDS];
    for (size_t one = 0; one < CLOUDS; one++) {
        label_deg[one] = one % 6 == 0 ? 2 * (double)one : NAN;
        clouds[one] = (struct corpus_cloud){.name = "", .label_deg = label_deg[one]};
        heard[one].azimuth_deg = heard[one].sigma_deg = NAN;
        for (size_t other = 0; other < CLOUDS; other++)
            pairs[one * CLOUDS + other] =
                (struct separation){0.07F, 1e-4F, labs((long)one - (long)other) == 1 ? 60 : 0};
    }
    const struct {
        size_t one, other;
        float evidence;
    } changes[] = {{20, 21, 20}, {38, 39, 20}, {20, 38, 30}, {21, 39, 30}};
    for (size_t i = 0; i < COUNT_OF(changes); i++)
        pairs[changes[i].one * CLOUDS + changes[i].other].evidence =
            pairs[changes[i].other * CLOUDS + changes[i].one].evidence = changes[i].evidence;
    struct circle_of_clouds circle = {CLOUDS, clouds, {CLOUDS, pairs, true}, .heard = heard, .label_deg = label_deg};
    struct label_fit fit;
    struct error err;
    assert_ok(chains_find(&pool, &circle.separations, NULL, &circle.chains, &err), &err);
    assert_int_equal(count_true_links(circle.chains.chains), CLOUDS - 3);
    assert_ok(labels_fit(&pool, &circle, &(struct suspects){.pool = &pool}, &fit, &err), &err);
    assert_int_equal(count_true_links(circle.chains.chains), CLOUDS - 1);
}

static const struct separation UNLIKE = {0.5F, 0.01F, 0};

/* Of an evenly labelled arc with these gaps, in which only neighbours may sound alike. */
static void assert_labels_are_believed(const struct separation *gaps, size_t count, double step_deg)
{
    static struct separation pairs[CLOUDS * CLOUDS];
    double label_deg[CLOUDS];
    struct corpus_cloud clouds[CLOUDS];
    struct cloud_place heard[CLOUDS];
    for (size_t one = 0; one < count; one++) {
        label_deg[one] = step_deg * (double)one;
        clouds[one] = (struct corpus_cloud){.name = "", .label_deg = label_deg[one]};
        heard[one].azimuth_deg = heard[one].sigma_deg = NAN;
        pairs[one * count + one] = (struct separation){0};
        for (size_t other = 0; other < one; other++)
            pairs[one * count + other] = pairs[other * count + one] = other + 1 < one ? UNLIKE : gaps[other];
    }
    struct circle_of_clouds circle = {count, clouds, {count, pairs, true}, .heard = heard, .label_deg = label_deg};
    struct suspects suspects = {.pool = &pool};
    struct error err;
    assert_ok(chains_find(&pool, &circle.separations, NULL, &circle.chains, &err) &&
                  labels_fit(&pool, &circle, &suspects, &(struct label_fit){0}, &err),
              &err);
    assert_int_equal(suspects.count, 0);
    for (size_t n = 0; n < count; n++)
        assert_false(isnan(label_deg[n]));
}

/* In measured rooms the sound may change twice as fast across one step of 5 degrees as across the others. */
static void one_uneven_gap_of_a_coarse_sweep_is_no_slip(void **state)
{
    for (uint64_t seed = 0; seed < 20; seed++) {
        struct random random = {seed};
        struct separation gaps[24];
        for (size_t n = 0; n < COUNT_OF(gaps); n++)
            gaps[n] = (struct separation){(float)random_uniform(&random, 0.11, 0.15), 1e-4F, 30};
        gaps[2 + seed] = (struct separation){0.3F, 4e-4F, 4};
        assert_labels_are_believed(gaps, COUNT_OF(gaps) + 1, 5);
    }
}

/* Steps of 12 cm at 7 m, of which too few sound alike to tell how long the arm is. */
static void a_long_arm_is_not_measured_by_the_usual_one(void **state)
{
    const struct separation alike = {0.12F, 1e-4F, 20}, gaps[] = {alike, UNLIKE, UNLIKE, UNLIKE, UNLIKE, alike};
    assert_labels_are_believed(gaps, COUNT_OF(gaps) + 1, 1);
}

/* An array's view of a circle of right labels: each is heard up to 3 degrees off, on top of a slow drift of 8. Returns
 * whether the fit accepted it, and leaves the labels that it believed. */
static bool fit_array(uint64_t seed, size_t count, const double *shifts_deg, double *label_deg, struct error *err)
{
    struct random random = {seed};
    struct corpus_cloud clouds[CLOUDS];
    struct cloud_place heard[CLOUDS];
    for (size_t n = 0; n < count; n++) {
        label_deg[n] = 360. * (double)n / (double)count;
        clouds[n] = (struct corpus_cloud){.name = "", .label_deg = label_deg[n]};
        heard[n].azimuth_deg =
            label_deg[n] + shifts_deg[n] + 8 * sin(2 * label_deg[n] * RAD_PER_DEG) + random_uniform(&random, -3, 3);
        heard[n].sigma_deg = 0.1; /* far too sure */
    }
    struct circle_of_clouds circle = {count, clouds, .heard = heard, .label_deg = label_deg};
    return labels_fit(&pool, &circle, &(struct suspects){.pool = &pool}, &(struct label_fit){0}, err);
}

static void what_an_array_hears_shows_outliers_and_steps_but_not_drift(void **state)
{
    for (uint64_t seed = 0; seed < 40; seed++) {
        const size_t count = 6 + seed, odd = count / 2;
        double shifts_deg[CLOUDS] = {0}, label_deg[CLOUDS];
        struct error err;
        assert_ok(fit_array(seed, count, shifts_deg, label_deg, &err), &err);
        for (size_t n = 0; n < count; n++)
            assert_false(isnan(label_deg[n]));
        if (count < 16)
            continue;
        shifts_deg[odd] = 40;
        assert_ok(fit_array(seed, count, shifts_deg, label_deg, &err), &err);
        for (size_t n = 0; n < count; n++)
            assert_int_equal(isnan(label_deg[n]) != 0, n == odd);
        for (size_t n = odd; n < count; n++)
            shifts_deg[n] = 40;
        assert_refused(fit_array(seed, count, shifts_deg, label_deg, &err), &err, "turntable slipped");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_first_coordinate_follows_the_azimuth),
                                       cmocka_unit_test(the_labels_do_not_shape_the_map),
                                       cmocka_unit_test(the_intrinsic_distance_is_the_length_along_the_arc),
                                       cmocka_unit_test(a_false_edge_is_pruned),
                                       cmocka_unit_test(the_pivots_undo_a_fold),
                                       cmocka_unit_test(a_long_arm_is_not_measured_by_the_usual_one),
                                       cmocka_unit_test(one_uneven_gap_of_a_coarse_sweep_is_no_slip),
                                       cmocka_unit_test(what_an_array_hears_shows_outliers_and_steps_but_not_drift)};
    return cmocka_run_group_tests(tests, measure_arc, release_arc);
}
