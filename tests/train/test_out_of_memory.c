/* Fails each allocation in turn: pinna's own, which the linker routes here, and SQLite's. The sanitizer sees leaks. */
#include "db/models.h"
#include "locate/models.h"
#include "locate/recording.h"
#include "tests/train/rig_store.h"
#include "train/train.h"

#include <sqlite3.h>

static long until_failure = -1;
static sqlite3_mem_methods usual;

static bool fails(void)
{
    return until_failure-- == 0;
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */
void *__real_calloc(size_t count, size_t bytes), *__wrap_calloc(size_t count, size_t bytes);
void *__real_reallocarray(void *items, size_t count, size_t bytes),
    *__wrap_reallocarray(void *items, size_t count, size_t bytes);

void *__wrap_calloc(size_t count, size_t bytes)
{
    return fails() ? NULL : __real_calloc(count, bytes);
}

void *__wrap_reallocarray(void *items, size_t count, size_t bytes)
{
    return fails() ? NULL : __real_reallocarray(items, count, bytes);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static void *sqlite_allocate(int bytes)
{
    return fails() ? NULL : usual.xMalloc(bytes);
}

static int prepare(void **state)
{
    sqlite3_config(SQLITE_CONFIG_GETMALLOC, &usual);
    sqlite3_mem_methods failing = usual;
    failing.xMalloc = sqlite_allocate;
    assert_int_equal(sqlite3_config(SQLITE_CONFIG_MALLOC, &failing), SQLITE_OK);
    assert_int_equal(scratch_enter(state), 0);
    struct error err;
    struct simulated_rig *rig =
        rig_store("s.db", (struct simulated_plan){.step_deg = 1, .angles = 3, .passes = 2, .frames = 4000});
    struct talker source = talker_at((struct spot){1, rig->config.radius_m, 0}, 1, SIMULATED_SWEEP_RATE_HZ);
    source.sound = TALKER_NOISE;
    assert_ok(simulated_scene_write(rig, &source, 1, 1, "query.wav", &err), &err);
    simulated_rig_destroy(rig);
    return 0;
}

static int64_t current_id(struct store *store)
{
    struct error err;
    struct stored_model stored;
    assert_ok(models_current(store, &stored, &err), &err);
    return stored.id;
}

static void training_ends_in_the_old_model_or_a_new_one(void **state)
{
    struct error err;
    struct store *store = store_open("s.db", STORE_WRITE, &err);
    assert_ok(store, &err);
    long nth = 0;
    for (bool reached = true; reached; nth++) {
        const int64_t before = current_id(store);
        struct training_set set;
        until_failure = nth;
        struct model *model = train(store, NULL, NULL, &set, &err);
        reached = until_failure < 0;
        until_failure = -1;
        assert_that(model || (reached && strstr(err.message, "memory")), "at %ld: %s", nth, err.message);
        assert_int_equal(current_id(store), before + (model != NULL));
        model_destroy(model);
    }
    store_close(store);
    print_message("%ld allocations\n", nth - 1);
    assert_true(nth > 100);
}

static void locating_ends_in_an_error_or_the_right_azimuth(void **state)
{
    long nth = 0;
    for (bool reached = true; reached; nth++) {
        struct error err;
        until_failure = nth;
        struct model *model = current_model_read("s.db", &err);
        pinna_locator *locator = model ? locator_for_answers(model, 0, &err) : NULL;
        const bool located = locator && recording_run(locator, "query.wav", (struct result_reader){0}, &err);
        reached = until_failure < 0;
        until_failure = -1;
        assert_that(located || (reached && strstr(err.message, "memory")), "at %ld: %s", nth, err.message);
        if (located)
            assert_near(locator_estimate(locator)->sources[0].azimuth_deg, 1, 0.3);
        pinna_locator_destroy(locator);
        model_destroy(model);
    }
    print_message("%ld allocations\n", nth - 1);
    assert_true(nth > 20);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(training_ends_in_the_old_model_or_a_new_one),
                                       cmocka_unit_test(locating_ends_in_an_error_or_the_right_azimuth)};
    return cmocka_run_group_tests(tests, prepare, scratch_leave);
}
