#include "core/random.h"
#include "sound/pcm_format.h"
#include "tests/check.h"

static void known_bytes_decode(void **state)
{
    const struct {
        snd_pcm_format_t format;
        unsigned char bytes[8];
    } cases[] = {
        {SND_PCM_FORMAT_S16_LE, {0, 0x40, 0, 0xe0}},
        {SND_PCM_FORMAT_S24_3LE, {0, 0, 0x40, 0, 0, 0xe0}},
        {SND_PCM_FORMAT_S24_LE, {0, 0, 0x40, 0x77, 0, 0, 0xe0, 0}}, /* the fourth byte means nothing */
        {SND_PCM_FORMAT_S32_LE, {0, 0, 0, 0x40, 0, 0, 0, 0xe0}},
        {SND_PCM_FORMAT_FLOAT_LE, {0, 0, 0, 0x3f, 0, 0, 0x80, 0xbe}},
    };
    for (size_t i = 0; i < PCM_FORMATS; i++) {
        float samples[2];
        pcm_format_decode(cases[i].format, cases[i].bytes, samples, 2);
        assert_near(samples[0], 0.5, 0);
        assert_near(samples[1], -0.25, 0);
    }
}

static void a_round_trip_rounds_and_clips(void **state)
{
    enum { COUNT = 200 };
    float samples[COUNT], back[COUNT];
    unsigned char bytes[COUNT * PCM_MOST_SAMPLE_BYTES];
    random_noise(&(struct random){1}, 0.7F, samples, COUNT);
    samples[0] = NAN;
    for (size_t f = 0; f < PCM_FORMATS; f++) {
        pcm_format_encode(pcm_formats[f], samples, bytes, COUNT);
        pcm_format_decode(pcm_formats[f], bytes, back, COUNT);
        const double step = ldexp(1, 1 - snd_pcm_format_width(pcm_formats[f]));
        assert_near(back[0], 0, 0);
        for (size_t i = 1; i < COUNT; i++)
            assert_near(back[i], fmax(-1, fmin(samples[i], 1 - step)), step);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(known_bytes_decode),
                                       cmocka_unit_test(a_round_trip_rounds_and_clips)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
