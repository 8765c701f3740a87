/* Whole runs, with pinna's own allocations counted and made to fail. */
#include "core/random.h"
#include "suppress/job.h"
#include "tests/check.h"
#include "tests/scratch.h"

#include <glob.h>

enum { RATE_HZ = 8000, FRAMES = RATE_HZ };

static size_t allocations, failing_allocation;

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */
void *__real_calloc(size_t count, size_t bytes);
void *__wrap_calloc(size_t count, size_t bytes);

void *__wrap_calloc(size_t count, size_t bytes)
{
    return ++allocations == failing_allocation ? NULL : __real_calloc(count, bytes);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static float clicks[FRAMES];

/* Five clicks in a second of faint noise. */
static struct job make_job(bool examples, bool stream)
{
    struct random random = {1};
    struct error err;
    random_noise(&random, 0.001F, clicks, FRAMES);
    for (size_t start = 600; start < FRAMES; start += 1600)
        random_noise(&random, 0.2F, clicks + start, 32);
    const struct sound sound = {clicks, FRAMES, RATE_HZ, 1};
    assert_ok(sound_file_write("in.wav", sound, REPLACE_SOUND, &err), &err);
    return (struct job){"in.wav",
                        {"out.wav", "out-residual.wav", "out-events"},
                        examples ? sound : (struct sound){0},
                        "clicks",
                        .settings = {.depth_db = SUPPRESS_DEFAULT_DEPTH_DB},
                        .stream = stream,
                        .most_seconds = INFINITY};
}

static size_t remove_outputs(void)
{
    glob_t found = {0};
    const size_t count = glob("out*", 0, NULL, &found) == 0 ? found.gl_pathc : 0;
    for (size_t i = 0; i < count; i++)
        remove(found.gl_pathv[i]);
    globfree(&found);
    return count;
}

static size_t count_allocations(const struct job *job)
{
    struct event_tally tally;
    struct error err;
    allocations = failing_allocation = 0;
    assert_ok(job_run(job, &tally, &err), &err);
    assert_true(tally.events > 0 && remove_outputs() >= 3);
    return allocations;
}

static void fail_each_allocation(struct job job)
{
    for (size_t count = count_allocations(&job), i = 1; i <= count; i++) {
        struct event_tally tally;
        struct error err;
        allocations = 0;
        failing_allocation = i;
        assert_refused(job_run(&job, &tally, &err), &err, "out of memory");
        assert_int_equal(remove_outputs(), 0);
    }
    failing_allocation = 0;
}

static void a_blind_run_survives_each_failure(void **state)
{
    fail_each_allocation(make_job(false, false));
}

static void a_stream_from_examples_survives_each_failure(void **state)
{
    fail_each_allocation(make_job(true, true));
}

static void a_stream_stops_allocating_once_it_runs(void **state)
{
    struct job job = make_job(true, true);
    const size_t for_a_second = count_allocations(&job);
    job.most_seconds = 0.4;
    assert_int_equal(count_allocations(&job), for_a_second);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_blind_run_survives_each_failure),
        cmocka_unit_test(a_stream_from_examples_survives_each_failure),
        cmocka_unit_test(a_stream_stops_allocating_once_it_runs),
    };
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
