#include "core/memory.h"
#include "core/random.h"
#include "db/models.h"
#include "db/sql.h"
#include "db/takes.h"
#include "tests/scratch.h"

#include <sys/stat.h>
#include <unistd.h>

enum { FRAMES = 1001, RATE_HZ = 4000 };
static struct error err;
static struct store *store;

static int create_store(void **state)
{
    store = store_open("a store?%41#.db", STORE_CREATE, &err);
    return !store;
}

static int remove_store(void **state)
{
    store_close(store);
    return remove("a store?%41#.db");
}

/* The take's number says how many bits it uses: 16, 24, or floats beyond full scale. */
static struct sound sound_of(int64_t number)
{
    static float samples[FRAMES];
    struct random random = {(uint64_t)number};
    const double scale = number % 3 ? 1 << (8 * (number % 3) + 7) : 0;
    for (size_t i = 0; i < FRAMES; i++)
        samples[i] = (float)(scale ? floor(random_uniform(&random, -1, 1) * scale) / scale : random_gaussian(&random));
    samples[0] = -1;
    return (struct sound){samples, FRAMES, RATE_HZ, 1};
}

static int64_t add_sweep(const char *microphone)
{
    int64_t id;
    assert_ok(sweeps_add(store, &(struct sweep){.plan = "plan", .microphone = microphone}, &id, &err), &err);
    return id;
}

static bool add_take(int64_t id, int64_t sweep, const char *cloud, double azimuth_deg)
{
    struct take take = {
        .sweep_id = sweep, .cloud = cloud, .azimuth_deg = azimuth_deg, .origin = "a.wav", .sound = sound_of(id)};
    return takes_add(store, &take, &err) && take.id == id;
}

static bool describe(void *context, const struct take *take, struct error *error)
{
    char *text = context;
    assert_int_equal(take->sound.frames, FRAMES);
    assert_int_equal(take->sound.rate_hz, RATE_HZ);
    assert_memory_equal(take->sound.samples, sound_of(take->id).samples, FRAMES * sizeof(float));
    sprintf(text + strlen(text), "%d:%d:%s:%g ", (int)take->id, (int)take->cloud_id, take->cloud, take->azimuth_deg);
    return true;
}

static void assert_takes(enum take_choice choice, const char *expected)
{
    char text[512] = "";
    assert_ok(takes_visit(store, choice, describe, text, &err), &err);
    assert_string_equal(text, expected);
}

static void takes_come_back_exactly_and_cloud_by_cloud(void **state)
{
    const int64_t sweep = add_sweep(NULL);
    assert_ok(add_take(1, sweep, "door", NAN) && add_take(2, sweep, NULL, -0.) && add_take(3, sweep, "door", 12.5) &&
                  add_take(4, sweep, "wall", NAN) && add_take(5, sweep, "door", NAN),
              &err);
    assert_refused(add_take(6, sweep, "door", 13), &err, "two azimuths: 12.5 in sweep 1, and now 13");
    assert_refused(add_take(6, sweep, NULL, NAN), &err, "a cloud or an azimuth");
    assert_refused(add_take(6, 99, NULL, 1), &err, "FOREIGN KEY");
    assert_takes(TAKES_ALL, "1:1:door:12.5 3:1:door:12.5 5:1:door:12.5 2:2:az0:0 4:3:wall:nan ");
}

static void training_uses_the_newest_sweep_unless_others_are_chosen(void **state)
{
    const int64_t sweeps[] = {add_sweep("old"), add_sweep("new")};
    assert_ok(add_take(1, 1, NULL, 5) && add_take(2, 1, "x", NAN), &err);
    assert_takes(TAKES_FOR_TRAINING, "1:1:az5:5 2:2:x:nan "); /* an empty sweep does not count */
    assert_ok(add_take(3, 2, NULL, 5) && add_take(4, 2, "x", NAN), &err);
    assert_takes(TAKES_FOR_TRAINING, "3:3:az5:5 4:4:x:nan ");
    assert_ok(sweeps_choose(store, sweeps, 2, &err), &err);
    assert_refused(sweeps_choose(store, (const int64_t[]){1, 7}, 2, &err), &err, "no sweep 7");
    assert_takes(TAKES_FOR_TRAINING, "1:1:az5:5 3:1:az5:5 2:2:x:nan 4:4:x:nan ");
    struct training_set set;
    assert_ok(sweeps_training_set(store, &set, &err), &err);
    assert_true(set.takes == 4 && set.clouds == 3 && set.pivots == 1 && set.sweeps_left_out == 0);
    assert_string_equal(set.sweeps, "1, 2");
    assert_string_equal(set.microphone, "new");
    assert_ok(add_take(5, add_sweep(NULL), NULL, 5) && sweeps_training_set(store, &set, &err), &err);
    assert_true(set.takes == 1 && set.sweeps_left_out == 2);
}

static void a_reader_keeps_its_snapshot(void **state)
{
    struct store *writer = store, *reader = store_open(store_path(writer), STORE_READ, &err);
    struct training_set set;
    assert_ok(reader && add_take(1, add_sweep(NULL), NULL, 1), &err);
    assert_ok(store_begin_reading(reader, &err) && sweeps_training_set(reader, &set, &err), &err);
    assert_ok(add_take(2, 1, NULL, 2), &err);
    store = reader;
    assert_takes(TAKES_FOR_TRAINING, "1:1:az1:1 ");
    assert_ok(store_end(reader, true, &err), &err);
    assert_takes(TAKES_FOR_TRAINING, "1:1:az1:1 2:2:az2:2 ");
    assert_ok(store_claim(reader, &err), &err);
    assert_refused(store_claim(writer, &err), &err, "another sweep is running");
    store_close(writer);
}

static void damage_to_a_take_is_named(void **state)
{
    const char *const damages[] = {"UPDATE takes SET rate_hz = 4001", "UPDATE takes SET bits = 32",
                                   "UPDATE sounds SET bytes = zeroblob(length(bytes))", "DELETE FROM sounds"};
    assert_ok(add_take(1, add_sweep(NULL), NULL, 1), &err);
    for (size_t i = 0; i < COUNT_OF(damages); i++) {
        assert_ok(store_begin_writing(store, &err) && sql_script(store, damages[i], &err), &err);
        assert_refused(takes_visit(store, TAKES_ALL, describe, NULL, &err), &err, "take 1 (a.wav) is damaged");
        store_end(store, false, &err);
    }
}

static void assert_current_model(int64_t id, const char *text)
{
    struct stored_model model;
    size_t size;
    char *bytes = models_load_current(store, &model, &size, &err);
    assert_ok(bytes, &err);
    assert_true(model.id == id && size == strlen(text) && memcmp(bytes, text, size) == 0);
    assert_string_equal(model.microphone, "UMIK-1");
    free(bytes);
}

static void the_newest_or_chosen_model_is_current_unless_damaged(void **state)
{
    const struct training_set set = {.microphone = "UMIK-1"};
    struct stored_model model;
    size_t size;
    int64_t id;
    assert_ok(models_current(store, &model, &err) && model.id == 0, &err);
    assert_refused(models_load_current(store, &model, &size, &err), &err, "no model yet");
    assert_ok(models_add(store, "one", 3, &set, NAN, &id, &err) && models_add(store, "two", 3, &set, 1, &id, &err),
              &err);
    assert_current_model(2, "two");
    assert_ok(models_use(store, 1, &err), &err);
    assert_ok(sql_script(store, "UPDATE model_data SET bytes = x'74776e' WHERE model = 2", &err), &err);
    assert_refused(models_use(store, 2, &err), &err, "model 2 is damaged");
    assert_refused(models_use(store, 3, &err), &err, "no model 3");
    assert_current_model(1, "one");
}

static void a_follower_sees_changes_and_only_those(void **state)
{
    uint64_t stamp = 0;
    store_close(store_open("followed.db", STORE_CREATE, &err));
    assert_true(store_may_have_changed("followed.db", &stamp));
    store_close(store_open("followed.db", STORE_READ, &err));
    assert_false(store_may_have_changed("followed.db", &stamp));
    store = store_open("followed.db", STORE_WRITE, &err);
    add_sweep(NULL);
    assert_true(store_may_have_changed("followed.db", &stamp));
    store_close(store);
}

static bool count_take(void *context, const struct take *take, struct error *error)
{
    ++*(int *)context;
    return true;
}

static void a_reader_without_locks_notices_a_writer(void **state)
{
    assert_ok(add_take(1, add_sweep(NULL), NULL, 1), &err);
    char path[64];
    snprintf(path, sizeof path, "%s", store_path(store));
    store_close(store);
    /* Root passes over permissions, and so reads as somebody else. */
    const uid_t owner = geteuid();
    assert_true(chmod(path, 0444) == 0 && chmod(".", 0755) == 0 && (owner || seteuid(65534) == 0));
    struct store *reader = store_open(path, STORE_READ, &err);
    assert_int_equal(seteuid(owner), 0);
    int takes = 0;
    assert_ok(reader && takes_visit(reader, TAKES_ALL, count_take, &takes, &err) && takes == 1, &err);
    assert_int_equal(chmod(path, 0644), 0);
    store = store_open(path, STORE_WRITE, &err);
    assert_ok(add_take(2, 1, NULL, 2) && sql_script(store, "PRAGMA wal_checkpoint", &err) && chmod(path, 0444) == 0,
              &err);
    assert_refused(takes_visit(reader, TAKES_ALL, count_take, &takes, &err), &err, "while it was being read");
    store_close(reader);
}

int main(void)
{
#define WITH_STORE(test) cmocka_unit_test_setup_teardown(test, create_store, remove_store)
    const struct CMUnitTest tests[] = {WITH_STORE(takes_come_back_exactly_and_cloud_by_cloud),
                                       WITH_STORE(training_uses_the_newest_sweep_unless_others_are_chosen),
                                       WITH_STORE(a_reader_keeps_its_snapshot),
                                       WITH_STORE(a_reader_without_locks_notices_a_writer),
                                       WITH_STORE(damage_to_a_take_is_named),
                                       WITH_STORE(the_newest_or_chosen_model_is_current_unless_damaged),
                                       cmocka_unit_test(a_follower_sees_changes_and_only_those)};
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
