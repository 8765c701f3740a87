#include "core/random.h"
#include "core/sample_format.h"
#include "tests/check.h"

static void known_bytes_decode(void **state)
{
    const struct {
        enum sample_format format;
        unsigned char bytes[8];
    } cases[] = {
        {SAMPLE_S16, {0, 0x40, 0, 0xe0}},
        {SAMPLE_S24_3, {0, 0, 0x40, 0, 0, 0xe0}},
        {SAMPLE_S24_4, {0, 0, 0x40, 0x77, 0, 0, 0xe0, 0}}, /* the fourth byte means nothing */
        {SAMPLE_S32, {0, 0, 0, 0x40, 0, 0, 0, 0xe0}},
        {SAMPLE_FLOAT, {0, 0, 0, 0x3f, 0, 0, 0x80, 0xbe}},
    };
    for (size_t i = 0; i < SAMPLE_FORMATS; i++) {
        float samples[2];
        samples_decode(cases[i].format, cases[i].bytes, samples, 2);
        assert_near(samples[0], 0.5, 0);
        assert_near(samples[1], -0.25, 0);
    }
}

static void a_round_trip_rounds_and_clips(void **state)
{
    enum { COUNT = 200 };
    float samples[COUNT], back[COUNT];
    unsigned char bytes[COUNT * SAMPLE_MOST_BYTES];
    random_noise(&(struct random){1}, 0.7F, samples, COUNT);
    samples[0] = NAN;
    for (enum sample_format f = 0; f < SAMPLE_FORMATS; f++) {
        samples_encode(f, samples, bytes, COUNT);
        samples_decode(f, bytes, back, COUNT);
        const double step = ldexp(1, 1 - (f == SAMPLE_S16 ? 16 : f == SAMPLE_S32 || f == SAMPLE_FLOAT ? 32 : 24));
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
