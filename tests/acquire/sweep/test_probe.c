#include "acquire/sweep/probe.h"
#include "core/vector.h"
#include "tests/check.h"

enum { STEADY = 4000, LENGTH = PROBE_FILL_FRAMES + STEADY + PROBE_TAIL_FRAMES, ROOM = LENGTH + PROBE_LATEST_FRAMES };

static float heard[ROOM];

/* A fresh probe over background noise, through a room with no direct sound: 200 paths of random strength in 25 ms. */
static struct probe *play(uint64_t seed, size_t latency, float gain)
{
    struct error err;
    struct random random = {seed};
    struct probe *probe = probe_create(0.25, &err);
    assert_ok(probe, &err);
    const struct sound played = probe_draw(probe, &random, -20);
    assert_int_equal(played.frames, LENGTH);
    random_noise(&random, 0.01F, heard, ROOM);
    for (size_t path = 0; path < 200; path++)
        vector_add(heard + latency + 2 * path, gain * (float)random_gaussian(&random) / 14, played.samples, LENGTH);
    return probe;
}

static void it_is_found_at_any_latency_without_a_strong_path(void **state)
{
    for (size_t latency = 0, arrival; latency < 23000; latency += 4567) {
        struct probe *probe = play(latency, latency, 1);
        assert_true(probe_find(probe, heard, ROOM, &arrival));
        assert_in_range(arrival, latency, latency + 400);
        assert_true(probe_is_unbroken(probe, heard + arrival));
        probe_destroy(probe);
    }
}

static void other_noise_is_not_taken_for_it(void **state)
{
    for (size_t seed = 0, arrival; seed < 10; seed++) {
        struct probe *probe = play(seed, 0, 0);
        assert_false(probe_find(probe, heard, ROOM, &arrival));
        assert_false(probe_is_unbroken(probe, heard));
        probe_destroy(probe);
    }
}

static void a_lost_millisecond_shows_wherever_it_is_in_the_steady_part(void **state)
{
    for (size_t at = PROBE_FILL_FRAMES; at <= PROBE_FILL_FRAMES + STEADY; at += 250) {
        struct probe *probe = play(at, 0, 1);
        memmove(heard + at, heard + at + 16, LENGTH * sizeof *heard);
        assert_false(probe_is_unbroken(probe, heard));
        probe_destroy(probe);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(it_is_found_at_any_latency_without_a_strong_path),
                                       cmocka_unit_test(other_noise_is_not_taken_for_it),
                                       cmocka_unit_test(a_lost_millisecond_shows_wherever_it_is_in_the_steady_part)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
