/* The public calls under the sanitizers. tests/program/test_library.py compares their answers with the command's. */
#include "library/pinna.h"

#include "core/memory.h"
#include "sim/voice.h"
#include "tests/scratch.h"

#include <fftw3.h>
#include <pthread.h>

enum { RATE_HZ = 32000, CHANNELS = 4, FRAMES = 3 * RATE_HZ / 2, LINES = 15, VOICE_FRAMES = FRAMES / 2, THREADS = 3 };

static float sound[FRAMES][CHANNELS];
static pinna_model *model;

/* A voice from 90 degrees, as a plane wave. It takes 4 frames from the middle of the array to a capsule. */
static int set_up(void **state)
{
    static const size_t delays[CHANNELS] = {4, 0, 4, 8};
    static float spoken[FRAMES + 8];
    struct voice voice = voice_draw(1, RATE_HZ);
    struct random random = {1};
    voice_speak(&voice, spoken, COUNT_OF(spoken));
    for (size_t n = 0; n < FRAMES; n++)
        for (size_t c = 0; c < CHANNELS; c++)
            sound[n][c] = 0.02F * spoken[n + 8 - delays[c]] + 1e-4F * (float)random_gaussian(&random);
    if (scratch_enter(state) != 0)
        return -1;
    scratch_write("array.csv", "x_mm,y_mm\n42.9,0\n0,42.9\n-42.9,0\n0,-42.9\n");
    return (model = pinna_model_load(NULL, "array.csv", NULL)) ? 0 : -1;
}

static int tear_down(void **state)
{
    pinna_model_destroy(model);
    return scratch_leave(state);
}

/* One run over the sound, by a microphone that is turned by 30 degrees and wobbles. */
struct run {
    size_t block_frames, lines, talker_frames;
    pinna_line last;
    char json[LINES][1024];
    float talker[VOICE_FRAMES];
    bool done;
};

static void collect(pinna_locator *locator, struct run *run)
{
    for (const pinna_line *line; (line = pinna_locator_next_line(locator)); run->last = *line)
        snprintf(run->json[run->lines++ % LINES], sizeof *run->json, "%s", pinna_locator_json(locator, NULL));
    for (const pinna_voice *voice; (voice = pinna_locator_next_voice(locator));)
        if (voice->id == 0 && voice->start == run->talker_frames) {
            memcpy(run->talker + voice->start, voice->samples, voice->frames * sizeof(float));
            run->talker_frames += voice->frames;
        }
}

static void play(pinna_locator *locator, struct run *run)
{
    size_t readings = 0;
    run->done = locator;
    for (size_t at = 0, count; run->done && at < FRAMES; at += count) {
        count = MIN(run->block_frames, FRAMES - at);
        for (; readings * RATE_HZ / 125 <= at + count + RATE_HZ / 125; readings++)
            run->done &= pinna_locator_turn(locator, (double)readings / 125, 30 + 0.01 * (double)(readings % 3), NULL);
        run->done &= pinna_locator_feed(locator, sound[at], count, NULL);
        collect(locator, run);
    }
    if ((run->done = run->done && pinna_locator_finish(locator, NULL)))
        collect(locator, run);
}

static const pinna_locator_config SEPARATING = {RATE_HZ, CHANNELS, .voices = true, .turns = true};

static void *run_alone(void *run)
{
    pinna_locator *locator = pinna_locator_create(model, &SEPARATING, NULL);
    play(locator, run);
    pinna_locator_destroy(locator);
    return NULL;
}

static void assert_right_and_equal(const struct run *run, const struct run *other)
{
    assert_true(run->done && other->done);
    assert_int_equal(run->lines, LINES);
    assert_int_equal(run->talker_frames, VOICE_FRAMES);
    assert_near(run->last.talker.azimuth_deg, 120, 2); /* the sigma of a typed geometry is about that */
    for (size_t i = 0; i < LINES; i++)
        assert_string_equal(run->json[i], other->json[i]);
    assert_memory_equal(run->talker, other->talker, sizeof run->talker);
}

static void threads_with_blocks_of_any_size_agree_while_the_host_plans_transforms(void **state)
{
    static struct run runs[THREADS] = {{.block_frames = 1}, {.block_frames = 777}, {.block_frames = FRAMES}};
    pthread_t threads[THREADS];
    for (size_t i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, run_alone, &runs[i]), 0);
    for (int frames = 100; frames < 200; frames++)
        fftwf_destroy_plan(fftwf_plan_r2r_1d(frames, (float[200]){0}, (float[200]){0}, FFTW_DHT, FFTW_ESTIMATE));
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    for (size_t i = 1; i < THREADS; i++)
        assert_right_and_equal(&runs[i], &runs[0]);
}

static void a_restart_forgets_the_last_sound(void **state)
{
    static struct run first = {.block_frames = 4096}, second = {.block_frames = 4096};
    pinna_error err;
    pinna_locator *locator = pinna_locator_create(model, &SEPARATING, &err);
    play(locator, &first);
    assert_refused(pinna_locator_feed(locator, *sound, 1, &err), &err, "has ended");
    assert_refused(pinna_locator_restart(locator, RATE_HZ, 3, &err), &err, "the sound: it gives");
    assert_refused(pinna_locator_finish(locator, &err), &err, "has ended");
    assert_ok(pinna_locator_restart(locator, RATE_HZ, CHANNELS, &err), &err);
    play(locator, &second);
    assert_right_and_equal(&second, &first);
    pinna_locator_destroy(locator);
}

static void a_line_and_its_evidence_are_in_the_robots_frame(void **state)
{
    const pinna_locator_config config = {RATE_HZ, CHANNELS, .whole = true, .offset_deg = 20, .clockwise = true};
    pinna_error err;
    pinna_locator *locator = pinna_locator_create(model, &config, &err);
    assert_ok(locator && pinna_locator_feed(locator, *sound, FRAMES, &err), &err);
    assert_true(!pinna_locator_next_line(locator) && !pinna_locator_evidence(locator));
    assert_refused(pinna_locator_json(locator, &err), &err, "no line");
    assert_refused(pinna_locator_feed(locator, (float[CHANNELS]){0, NAN}, 1, &err), &err, "a sample that is nan");
    assert_refused(pinna_locator_turn(locator, 0, 0, &err), &err, "without turns");
    assert_ok(pinna_locator_finish(locator, &err), &err);
    const pinna_line *line = pinna_locator_next_line(locator);
    assert_that(line && !pinna_locator_next_line(locator), "there is not one line");
    assert_true(line->status == PINNA_OK && line->source_count == 1 && line->sources[0].kind == PINNA_SPEECH);
    assert_true(isnan(line->time_s) && !line->talker.id && isnan(line->sources[1].azimuth_deg));
    assert_near(line->sources[0].azimuth_deg, 20 - 90, 2);
    const float *evidence = pinna_locator_evidence(locator);
    int peak_deg = 0;
    for (int deg = 0; deg < PINNA_DIRECTIONS; deg++)
        peak_deg = evidence[deg] > evidence[peak_deg] ? deg : peak_deg;
    assert_near(peak_deg, 290, 2);
    pinna_locator_destroy(locator);
}

static void suppressing_in_place_gives_the_same_at_any_length(void **state)
{
    static const size_t lengths[] = {0, 1, 257, RATE_HZ / 4 + 1};
    const pinna_suppressor_config config = {RATE_HZ, .channels = 2};
    pinna_error err;
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        const size_t bytes = lengths[i] * 2 * sizeof(float);
        float *apart = test_malloc(bytes), *in_place = memcpy(test_malloc(bytes), sound, bytes);
        assert_ok(pinna_suppress(&config, *sound, apart, lengths[i], &err) &&
                      pinna_suppress(&config, in_place, in_place, lengths[i], &err),
                  &err);
        assert_memory_equal(apart, in_place, bytes);
        test_free(apart);
        test_free(in_place);
    }
}

static void each_refusal_names_its_cause(void **state)
{
    static const struct {
        pinna_locator_config config;
        const char *words;
    } cases[] = {
        {{.channels = CHANNELS}, "a rate of 0 Hz"},
        {{RATE_HZ, .channels = 65}, "65 channels"},
        {{RATE_HZ, CHANNELS, .every_s = NAN}, "every_s is nan"},
        {{RATE_HZ, CHANNELS, .whole = true, .voices = true}, "cannot be had with whole"},
        {{RATE_HZ, CHANNELS, .playback_channel = 3}, "has_playback is not set"},
        {{RATE_HZ, CHANNELS, .has_playback = true, .playback_channel = 64}, "must be 0 to 63"},
        {{RATE_HZ, CHANNELS, .has_playback = true, .playback_channel = 4}, "no channel 4"},
        {{RATE_HZ, CHANNELS, .used = 1 << 7}, "no channel 7"},
        {{RATE_HZ, CHANNELS, .offset_deg = INFINITY}, "offset_deg is inf"},
        {{RATE_HZ, CHANNELS, .ignored = " 10:20  left"}, "'left' is not a sector"},
    };
    pinna_error err;
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_refused(pinna_locator_create(model, &cases[i].config, &err), &err, cases[i].words);
    assert_refused(pinna_locator_create(NULL, &SEPARATING, &err), &err, "no model");
    assert_refused(pinna_model_load(NULL, NULL, &err), &err, "needs db");
    assert_refused(pinna_model_load("absent.db", NULL, &err), &err, "absent.db");
    assert_null(pinna_model_load(NULL, "no such array", NULL));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_with_blocks_of_any_size_agree_while_the_host_plans_transforms),
        cmocka_unit_test(a_restart_forgets_the_last_sound),
        cmocka_unit_test(a_line_and_its_evidence_are_in_the_robots_frame),
        cmocka_unit_test(suppressing_in_place_gives_the_same_at_any_length),
        cmocka_unit_test(each_refusal_names_its_cause),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
