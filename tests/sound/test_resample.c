#include "core/memory.h"
#include "sound/resample.h"
#include "tests/check.h"

#include <string.h>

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
    struct resampler resampler;
    assert_ok(resampler_open(&resampler, 44100, 16000, 1, 441, &err), &err);
    static float output[32000];
    size_t total = 0;
    for (size_t done = 0; done <= sound.frames; done += 441) {
        struct sound block;
        assert_ok(resampler_convert(&resampler, sound.samples + done, MIN(sound.frames - done, 441), &block, &err),
                  &err);
        assert_true(block.frames < resampler.room_frames);
        memcpy(output + total, block.samples, block.frames * sizeof *output);
        total += block.frames;
    }
    assert_int_equal(total, whole.frames);
    for (size_t n = 0; n < total; n++)
        assert_near(output[n], whole.samples[n], 1e-6);
    resampler_close(&resampler);
    free(whole.samples);
}

static void the_delay_is_what_went_in_less_what_came_out(void **state)
{
    const int rates_hz[] = {8000, 16000, 44100, 48000};
    for (size_t i = 0; i < COUNT_OF(rates_hz); i++) {
        const struct sound sound = second_of_tone(rates_hz[i], 440);
        struct error err;
        struct resampler resampler;
        assert_ok(resampler_open(&resampler, sound.rate_hz, 16000, 1, 400, &err), &err);
        for (size_t taken = 400, given = 0; taken <= sound.frames; taken += 400) {
            struct sound block;
            assert_ok(resampler_convert(&resampler, sound.samples, 400, &block, &err), &err);
            given += block.frames;
            assert_near(resampler_delay_s(&resampler), (double)taken / sound.rate_hz - (double)given / 16000, 1e-9);
        }
        resampler_close(&resampler);
    }
}

static void what_is_held_back_fits_one_result_at_any_two_rates(void **state)
{
    const int rates_hz[] = {4000, 8000, 11025, 16000, 44100, 48000, 192000, 384000};
    static const float silence[64];
    for (size_t i = 0; i < COUNT_OF(rates_hz) * COUNT_OF(rates_hz); i++) {
        const int from_hz = rates_hz[i / COUNT_OF(rates_hz)], to_hz = rates_hz[i % COUNT_OF(rates_hz)];
        struct error err;
        struct resampler resampler;
        struct sound block;
        assert_ok(resampler_open(&resampler, from_hz, to_hz, 1, COUNT_OF(silence), &err), &err);
        for (int taken = 0; taken < from_hz; taken += COUNT_OF(silence)) {
            assert_ok(resampler_convert(&resampler, silence, COUNT_OF(silence), &block, &err), &err);
            assert_true(resampler_delay_s(&resampler) * to_hz < (double)resampler.room_frames);
        }
        resampler_close(&resampler);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(tones_keep_their_phase_or_vanish_above_the_band),
                                       cmocka_unit_test(blocks_give_what_the_whole_gives),
                                       cmocka_unit_test(what_is_held_back_fits_one_result_at_any_two_rates),
                                       cmocka_unit_test(the_delay_is_what_went_in_less_what_came_out)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
