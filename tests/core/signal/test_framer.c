#include "core/random.h"
#include "core/signal/framer.h"
#include "tests/check.h"

enum { FRAMES = 200, MOST_CHANNELS = 3, TRIES = 300 };

static size_t draw(struct random *random, size_t lowest, size_t highest)
{
    return lowest + (size_t)random_uniform(random, 0, (double)(highest - lowest + 1));
}

/* The stream is silent_frames of zeros, then FRAMES of sound, then zeros for ever. */
static void check_window(const struct framer *framer, const float *sound, size_t silent_frames, size_t number)
{
    const size_t channels = framer->windows.rows;
    for (size_t channel = 0; channel < channels; channel++)
        for (size_t n = 0; n < framer->windows.cols; n++) {
            const size_t at = number * framer->hop_frames + n - silent_frames;
            assert_near(framer_window(framer, channel)[n], at < FRAMES ? sound[at * channels + channel] : 0, 0);
        }
}

static void windows_are_slices_of_the_stream_whatever_the_blocks(void **state)
{
    struct random random = {1};
    float sound[FRAMES * MOST_CHANNELS];
    random_noise(&random, 1, sound, COUNT_OF(sound));
    for (size_t trial = 0; trial < TRIES; trial++) {
        struct pool pool = {0};
        struct error err;
        const size_t channels = draw(&random, 1, MOST_CHANNELS), length = draw(&random, 1, 40);
        struct framer framer = framer_new(&pool, channels, length, draw(&random, 1, 60));
        assert_ok(pool_ok(&pool, &err), &err);
        for (size_t pass = 0; pass < 2; pass++) {
            const size_t silent_frames = pass ? draw(&random, 0, length - 1) : 0;
            size_t windows = 0, padding = length;
            if (pass)
                framer_restart(&framer, silent_frames);
            for (const float *next = sound, *end = sound + FRAMES * channels; next < end;) {
                const size_t block = draw(&random, 0, 70);
                size_t frames = MIN(block, (size_t)(end - next) / channels);
                while (framer_next(&framer, &next, &frames))
                    check_window(&framer, sound, silent_frames, windows++);
            }
            while (framer_next(&framer, &(const float *){NULL}, &padding))
                check_window(&framer, sound, silent_frames, windows++);
            assert_int_equal(windows, (silent_frames + FRAMES) / framer.hop_frames + 1);
        }
        pool_release(&pool);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(windows_are_slices_of_the_stream_whatever_the_blocks)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
