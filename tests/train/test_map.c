#include "core/angle.h"
#include "tests/train/rig_store.h"
#include "train/cue_trainers.h"
#include "train/place/edges.h"
#include "train/place/map.h"
#include "train/place/spans.h"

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
    struct cue_trainers trainers = {0};
    struct cue_metric metric;
    struct store *store = store_open("arc.db", STORE_READ, &err);
    assert_ok(store && corpus_read(&pool, store, NULL, &trainers, &corpus, &err) &&
                  cue_trainers_measure(&trainers, &pool, &corpus, &(struct suspects){.pool = &pool}, &metric, &err),
              &err);
    separations = metric.separations;
    cue_trainers_end(&trainers);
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
    struct graph graph;
    assert_ok(edges_choose(&pool, &(struct separations){CLOUDS, pairs, true}, NULL, &graph, &err), &err);
    assert_int_equal(graph.first[CLOUDS], CLOUDS + 2 * (CLOUDS - 1));
    for (size_t node = 0; node < CLOUDS; node++)
        for (size_t e = graph.first[node]; e < graph.first[node + 1]; e++)
            assert_true(labs((long)graph.to[e] - (long)node) <= 1);
}

/* The ends of two wide steps each sound more like the other step's than like their own neighbours. */
static void the_pivots_undo_a_fold(void **state)
{
    static struct separation pairs[CLOUDS * CLOUDS];
    double label_deg[CLOUDS], scratch[CLOUDS];
    for (size_t one = 0; one < CLOUDS; one++) {
        label_deg[one] = one % 6 == 0 ? 2 * (double)one : NAN;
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
    struct separations folded = {CLOUDS, pairs, true};
    struct error err;
    for (int undone = 0; undone <= 1; undone++) {
        struct chains chains;
        struct spans spans = {&folded, .label_deg = label_deg};
        assert_ok(chains_find(&pool, &folded, NULL, &chains, &err) && spans_measure(&spans, &chains, scratch, &err) &&
                      (!undone || spans_unfold(&pool, &spans, &chains, scratch, &err)),
                  &err);
        size_t true_links = 0;
        for (size_t i = 1; i < chains.chains->count; i++)
            true_links += labs((long)chains.chains->links[i].cloud - (long)chains.chains->links[i - 1].cloud) == 1;
        assert_int_equal(true_links, undone ? CLOUDS - 1 : CLOUDS - 3);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_first_coordinate_follows_the_azimuth), cmocka_unit_test(the_labels_do_not_shape_the_map),
        cmocka_unit_test(the_intrinsic_distance_is_the_length_along_the_arc), cmocka_unit_test(a_false_edge_is_pruned),
        cmocka_unit_test(the_pivots_undo_a_fold)};
    return cmocka_run_group_tests(tests, measure_arc, release_arc);
}
