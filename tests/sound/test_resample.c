#include "core/memory.h"
#include "sound/resample.h"
#include "tests/check.h"

static struct sound second_of_tone(int rate_hz, double tone_hz)
{
    static float samples[48000];
    for (int i = 0; i < rate_hz; i++)
        samples[i] = (float)sin(2 * M_PI * tone_hz * i / rate_hz);
    return (struct sound){samples, (size_t)rate_hz, rate_hz, 1};
}

static void tones_keep_their_phase_or_vanish_above_the_band(void **state)
{
    const struct {
        int rate_hz;
        double tone_hz, gain;
    } cases[] = {{48000, 1000, 1}, {44100, 3000, 1}, {16000, 7900, 1}, {8000, 500, 1}, {48000, 9000, 0}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct sound result;
        struct error err;
        assert_ok(resample(second_of_tone(cases[i].rate_hz, cases[i].tone_hz), 16000, &result, &err), &err);
        assert_int_equal(result.frames, 16000);
        for (int n = 1000; n < 15000; n++) /* the ends ring; the passband is flat to 0.01 dB */
            assert_near(result.samples[n], cases[i].gain * sin(2 * M_PI * cases[i].tone_hz * n / 16000), 1.2e-3);
        free(result.samples);
    }
}

static void blocks_give_what_the_whole_gives(void **state)
{
    const struct sound sound = second_of_tone(44100, 440);
    struct sound whole;
    struct error err;
    assert_ok(resample(sound, 16000, &whole, &err), &err);
    struct resampler *resampler = resampler_create(44100, 16000, 1, &err);
    assert_ok(resampler, &err);
    static float output[32000];
    size_t total = 0, got;
    for (size_t done = 0; done <= sound.frames; done += 441, total += got) {
        const float *input = done < sound.frames ? sound.samples + done : NULL;
        const size_t room = resampler_room(resampler, 441);
        assert_ok(resampler_process(resampler, input, input ? 441 : 0, output + total, room, &got, &err), &err);
        assert_true(got < room);
    }
    assert_int_equal(total, whole.frames);
    for (size_t n = 0; n < total; n++)
        assert_near(output[n], whole.samples[n], 1e-6);
    resampler_destroy(resampler);
    free(whole.samples);
}

static void the_delay_is_what_went_in_less_what_came_out(void **state)
{
    const int rates_hz[] = {8000, 16000, 44100, 48000};
    for (size_t i = 0; i < COUNT_OF(rates_hz); i++) {
        const struct sound sound = second_of_tone(rates_hz[i], 440);
        struct error err;
        struct resampler *resampler = resampler_create(sound.rate_hz, 16000, 1, &err);
        assert_ok(resampler, &err);
        static float output[16000];
        for (size_t taken = 400, given = 0, got; taken <= sound.frames; taken += 400) {
            assert_ok(resampler_process(resampler, sound.samples, 400, output, COUNT_OF(output), &got, &err), &err);
            given += got;
            assert_near(resampler_delay_s(resampler), (double)taken / sound.rate_hz - (double)given / 16000, 1e-9);
        }
        resampler_destroy(resampler);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(tones_keep_their_phase_or_vanish_above_the_band),
                                       cmocka_unit_test(blocks_give_what_the_whole_gives),
                                       cmocka_unit_test(the_delay_is_what_went_in_less_what_came_out)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
