#include "core/kind.h"
#include "core/memory.h"
#include "core/signal/stft.h"
#include "sim/talker.h"
#include "tests/twin.h"

enum { RATE_HZ = 16000, WINDOW = 2 * KIND_HOP_FRAMES, HOPS = 280, FRAMES = (HOPS + 1) * KIND_HOP_FRAMES };
enum { ONSET_HOP = 25, ONSET = ONSET_HOP * KIND_HOP_FRAMES, PLAIN_HOP = ONSET_HOP + 18 /* under 300 ms later */ };

static float sound[FRAMES], heard[HOPS][SOURCE_KINDS];

/* With hiss some 30 dB under a sound of deviation 1. */
static void listen(float scale)
{
    struct error err;
    struct random random = {7};
    struct pool pool = {0};
    struct stft *stft = stft_new(&pool, (struct stft_config){WINDOW, KIND_HOP_FRAMES, STFT_HANN});
    assert_ok(pool_ok(&pool, &err), &err);
    static float noisy[FRAMES];
    for (size_t n = 0; n < FRAMES; n++)
        noisy[n] = scale * (sound[n] + 0.03F * (float)random_gaussian(&random));
    struct kind_classifier classifier = {0};
    for (size_t hop = 0; hop < HOPS; hop++) {
        float power[KIND_BINS];
        stft_power(stft, noisy + hop * KIND_HOP_FRAMES, power);
        kind_classify(&classifier, power, heard[hop]);
    }
    pool_release(&pool);
}

static void assert_kind_from(size_t first_hop, enum source_kind kind)
{
    for (size_t hop = first_hop; hop < HOPS; hop++)
        assert_that(heard[hop][kind] > 0.5, "%s has %g at hop %zu", source_kind_name(kind), heard[hop][kind], hop);
}

static void assert_never_speech(void)
{
    for (size_t hop = PLAIN_HOP; hop < HOPS; hop++)
        assert_that(heard[hop][KIND_SPEECH] < 0.5, "speech has %g at hop %zu", heard[hop][KIND_SPEECH], hop);
}

static void speak(uint64_t seed)
{
    struct voice voice = voice_draw(seed, RATE_HZ);
    memset(sound, 0, sizeof sound);
    voice_speak(&voice, sound + ONSET, FRAMES - ONSET);
}

static void a_voice_is_speech_within_300_ms(void **state)
{
    for (uint64_t seed = 1; seed <= 6; seed++) {
        speak(seed);
        listen(1);
        assert_true(heard[ONSET_HOP - 2][KIND_STEADY] > 0.9);
        assert_kind_from(PLAIN_HOP, KIND_SPEECH);
    }
}

static void a_servo_that_starts_and_stops_is_steady(void **state)
{
    for (int pitch_hz = 150; pitch_hz < 600; pitch_hz += 110) {
        memset(sound, 0, sizeof sound);
        double phase = 0;
        for (size_t n = 0; n < FRAMES - ONSET; n++) {
            phase += 2 * M_PI * pitch_hz * (1 + 0.15 * sin(7.0 * (double)n / RATE_HZ)) / RATE_HZ;
            for (int order = 1; order <= 10 && n % RATE_HZ < RATE_HZ * 3 / 5; order++)
                sound[ONSET + n] += (float)(sin(order * phase) / order);
        }
        listen(1);
        assert_never_speech();
        assert_kind_from(2 * PLAIN_HOP, KIND_STEADY);
    }
}

static void clicks_are_transient_beside_a_faint_talker(void **state)
{
    struct random random = {3};
    speak(1);
    for (size_t n = 0; n < FRAMES; n++)
        sound[n] *= 0.1F;
    for (size_t start = ONSET; start < FRAMES - 1000; start += (size_t)random_uniform(&random, 1500, 4500))
        for (size_t n = 0; n < 1000; n++)
            sound[start + n] += (float)(6 * random_gaussian(&random) * exp(-(double)n / 100));
    listen(1);
    assert_kind_from(PLAIN_HOP, KIND_TRANSIENT);
}

static void the_level_does_not_matter(void **state)
{
    static float usual[HOPS][SOURCE_KINDS];
    static const float scales[] = {1e-8F, 1e10F};
    speak(2);
    listen(1);
    memcpy(usual, heard, sizeof usual);
    for (size_t i = 0; i < COUNT_OF(scales); i++) {
        listen(scales[i]);
        for (size_t hop = 0; hop < HOPS; hop++)
            assert_near(heard[hop][KIND_SPEECH], usual[hop][KIND_SPEECH], 0.01);
    }
}

static void silence_is_steady_and_garbage_is_forgotten(void **state)
{
    listen(0);
    assert_kind_from(0, KIND_STEADY);
    speak(3);
    sound[1000] = NAN;
    sound[2000] = INFINITY;
    sound[3000] = 1e13F;
    listen(1);
    assert_kind_from(KIND_LEVEL_HOPS + 60, KIND_SPEECH);
}

static void the_network_answers_as_its_twin(void **state)
{
    float expected[40][SOURCE_KINDS];
    struct kind_classifier classifier = {0};
    twin_read("tests/core/kind_twin.bin", expected, sizeof expected);
    for (size_t hop = 0; hop < COUNT_OF(expected); hop++) {
        float features[KIND_FEATURES], probability[SOURCE_KINDS];
        twin_signal(hop * KIND_FEATURES, KIND_FEATURES, features);
        kind_decide(&classifier, features, probability);
        for (size_t kind = 0; kind < SOURCE_KINDS; kind++) /* inputs are rounded to 15 bits, and errors add up */
            assert_near(logf(probability[kind]), expected[hop][kind], 0.02);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_voice_is_speech_within_300_ms),
        cmocka_unit_test(a_servo_that_starts_and_stops_is_steady),
        cmocka_unit_test(clicks_are_transient_beside_a_faint_talker),
        cmocka_unit_test(the_level_does_not_matter),
        cmocka_unit_test(silence_is_steady_and_garbage_is_forgotten),
        cmocka_unit_test(the_network_answers_as_its_twin),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
