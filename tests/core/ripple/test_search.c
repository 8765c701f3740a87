#include "core/ripple/likelihood.h"
#include "core/ripple/search.h"
#include "tests/core/ripple/room.h"

static struct matches search_room(struct room *room, struct observation *observation, enum stretching stretching)
{
    struct search *search = search_new(&room->pool, &room->model);
    assert_non_null(search);
    struct matches matches;
    search_everywhere(search, observation, stretching, &matches);
    return matches;
}

struct place {
    size_t class_index;
    double stretch, evidence;
};

/* Every class at every stretch, a tenth of a ripple apart. */
static struct place try_everything(struct room *room, struct observation observation)
{
    static struct likelihood likelihood;
    struct place best = {.evidence = -INFINITY};
    likelihood_start(&likelihood, &room->pool, &room->model);
    for (int step = -30; step <= 30; step++) {
        observation_read(&observation, step * 3.5e-4);
        likelihood_observe(&likelihood, &observation);
        for (size_t i = 0; i < ROOM_CLASSES; i++) {
            const double evidence = likelihood_evidence(&likelihood, i);
            if (evidence > best.evidence)
                best = (struct place){i, observation.stretch, evidence};
        }
    }
    return best;
}

static void it_finds_what_trying_everything_finds(void **state)
{
    struct random random = {4};
    for (int trial = 0; trial < 8; trial++) {
        const double azimuth_deg = random_uniform(&random, 1, 25),
                     stretch = trial % 2 * random_uniform(&random, -0.01, 0.01);
        struct spectrum spectrum = {.steady = true};
        struct observation observation;
        room_ripple(azimuth_deg, stretch, 1, &spectrum);
        room_add_noise(&random, trial < 4 ? 0.35F : 1.2F, &spectrum);
        room_observe(*state, &spectrum, 7680, &observation);
        const struct place best = try_everything(*state, observation);
        const struct match found = search_room(*state, &observation, STRETCH_ANY).each[0];
        assert_in_range(found.likeliest_class, best.class_index - 1, best.class_index + 1);
        assert_near(observation.stretch, best.stretch, 3.6e-4); /* a step of either search */
        assert_true(found.evidence > 0.85 * best.evidence);     /* their stretches fall differently about the peak */
        assert_near(found.azimuth_deg, azimuth_deg, 0.1);
    }
}

static void a_source_under_a_stronger_one_is_found_once_that_is_removed_and_then_nothing(void **state)
{
    const struct ripple_model *model = &((struct room *)*state)->model;
    struct spectrum spectrum = {.steady = true};
    struct observation observation;
    room_ripple(4.1, 0, 0.75F, &spectrum);
    room_ripple(21.7, 0, 0.3F, &spectrum);
    room_add_noise(&(struct random){5}, 0.3F, &spectrum);
    room_observe(*state, &spectrum, 7680, &observation);
    const double expected_deg[] = {4.1, 21.7};
    for (size_t source = 0; source < 3; source++) {
        const struct match found = search_room(*state, &observation, STRETCH_KNOWN).each[0];
        assert_int_equal(match_is_credible(model, &found), source < 2);
        if (source < 2)
            assert_near(found.azimuth_deg, expected_deg[source], 0.15);
        observation_remove(&observation, found.likeliest_class);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_finds_what_trying_everything_finds),
        cmocka_unit_test(a_source_under_a_stronger_one_is_found_once_that_is_removed_and_then_nothing)};
    return cmocka_run_group_tests(tests, room_create, room_destroy);
}
