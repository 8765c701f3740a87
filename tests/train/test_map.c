#include "core/angle.h"
#include "core/manifold/diffusion.h"
#include "core/manifold/kernel.h"
#include "tests/train/rig_store.h"
#include "train/place/chains.h"
#include "train/place/edges.h"
#include "train/place/folds.h"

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
    static struct clouds clouds;
    struct store *store = store_open("arc.db", STORE_READ, &err);
    assert_ok(store && corpus_read(&pool, store, NULL, &corpus, &err) &&
                  clouds_measure(&pool, &corpus, &(struct suspects){.pool = &pool}, &clouds, &err) &&
                  separations_measure(&pool, &clouds, &separations, &err),
              &err);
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

/* The review's Fig. 4b. */
static void the_first_eigenvector_orders_the_clouds_by_azimuth(void **state)
{
    struct error err;
    struct graph graph;
    struct diffusion_map map;
    float divisors[CLOUDS];
    assert_ok(edges_choose(&pool, &separations, &graph, &err), &err);
    kernel_gaussian(&graph, pow(0.05, 2), NULL);
    kernel_normalise_density(&graph, 1, divisors);
    assert_ok(diffusion_map_build(&pool, &graph, 1, &map, &err), &err);
    const float *psi = map.vectors.data, sign = psi[CLOUDS - 1] > psi[0] ? 1 : -1;
    for (size_t n = 1; n < CLOUDS; n++)
        assert_true(sign * (psi[n] - psi[n - 1]) > 0);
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
            pairs[one * CLOUDS + other] = (struct separation){0.1F * steps, 1e-4F, steps == 1 ? 40 : 0, 0};
        }
    pairs[29 * CLOUDS + 30].evidence = pairs[30 * CLOUDS + 29].evidence = 10;
    pairs[15 * CLOUDS + 45] = pairs[45 * CLOUDS + 15] = (struct separation){0.12F, 1e-4F, 30, 0};
    struct error err;
    struct graph graph;
    assert_ok(edges_choose(&pool, &(struct separations){CLOUDS, pairs, true}, &graph, &err), &err);
    assert_int_equal(graph.first[CLOUDS], CLOUDS + 2 * (CLOUDS - 1));
    for (size_t node = 0; node < CLOUDS; node++)
        for (size_t e = graph.first[node]; e < graph.first[node + 1]; e++)
            assert_true(labs((long)graph.to[e] - (long)node) <= 1);
}

/* The ends of two wide steps each sound more like the other step's than like their own neighbours. */
static void the_pivots_undo_a_fold(void **state)
{
    static struct separation pairs[CLOUDS * CLOUDS];
    static struct corpus_cloud clouds[CLOUDS];
    for (size_t one = 0; one < CLOUDS; one++) {
        clouds[one].label_deg = one % 6 == 0 ? 2 * (double)one : NAN;
        for (size_t other = 0; other < CLOUDS; other++)
            pairs[one * CLOUDS + other] =
                (struct separation){0.07F, 1e-4F, labs((long)one - (long)other) == 1 ? 60 : 0, 0};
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
        assert_ok(!undone || folds_undo(&(struct corpus){.set.pivots = 10, .cloud_count = CLOUDS, .clouds = clouds},
                                        &folded, &err),
                  &err);
        assert_ok(chains_find(&pool, &folded, &chains, &err), &err);
        size_t true_links = 0;
        for (size_t i = 1; i < chains.chains->count; i++)
            true_links += labs((long)chains.chains->links[i].cloud - (long)chains.chains->links[i - 1].cloud) == 1;
        assert_int_equal(true_links, undone ? CLOUDS - 1 : CLOUDS - 3);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_first_eigenvector_orders_the_clouds_by_azimuth),
                                       cmocka_unit_test(the_intrinsic_distance_is_the_length_along_the_arc),
                                       cmocka_unit_test(a_false_edge_is_pruned),
                                       cmocka_unit_test(the_pivots_undo_a_fold)};
    return cmocka_run_group_tests(tests, measure_arc, release_arc);
}
