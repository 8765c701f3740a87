#include "core/memory.h"
#include "core/random.h"
#include "sound/channel.h"
#include "tests/check.h"

enum { FRAMES = 50, CHANNELS = 6 };

/* Channels with the same letter have the same samples; a digit is that constant. */
static struct sound sound_like(const char *pattern)
{
    static float samples[FRAMES * CHANNELS];
    for (size_t channel = 0; channel < CHANNELS; channel++) {
        struct random random = {(uint64_t)pattern[channel]};
        for (size_t frame = 0; frame < FRAMES; frame++)
            samples[frame * CHANNELS + channel] =
                pattern[channel] <= '9' ? (float)(pattern[channel] - '0') : (float)random_gaussian(&random);
    }
    return (struct sound){samples, FRAMES, 16000, CHANNELS};
}

static void constant_and_copied_channels_are_dropped(void **state)
{
    const char *const cases[][3] = {
        {"abcdef", "abcdef", "channels 0-5 of 6"},   {"aaaaaa", "bbbbbb", "channel 0 of 6"},
        {"0a1bab", "0c1dcd", "channels 1,3 of 6"},   {"000000", "000000", "channel 0 of 6"},
        {"aaaa00", "abab0c", "channels 0-1,5 of 6"}, {"abab0c", "aaaa00", "channels 0-1,5 of 6"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct channel_census census = {0};
        char text[CHANNEL_TEXT_BYTES];
        channel_census_add(&census, sound_like(cases[i][0]));
        channel_census_add(&census, sound_like(cases[i][1]));
        assert_string_equal(channel_layout_text(channel_census_layout(&census), text), cases[i][2]);
    }
}

static void channels_are_kept_in_place(void **state)
{
    const struct sound sound = sound_like("012345"), kept = sound_keep_channels(sound, 0x32, sound.samples);
    assert_int_equal(kept.channels, 3);
    for (size_t i = 0; i < sound_sample_count(kept); i++)
        assert_int_equal(kept.samples[i], channel_layout_channel((struct channel_layout){6, 0x32}, (int)(i % 3)));
    assert_memory_equal(kept.samples, ((float[]){1, 4, 5}), 3 * sizeof(float));
}

static void places_count_among_the_kept_channels(void **state)
{
    const struct channel_layout layout = {6, 0x32};
    assert_int_equal(channel_layout_places(layout, 0x23), 0x5);
    assert_int_equal(channel_layout_part(layout, 0x5).kept, 0x22);
}

static void lists_read_as_typed_and_as_written(void **state)
{
    uint64_t read;
    assert_true(channel_list_read(" 7, 0 2 - 4", &read) && read == 0x9d);
    const char *const wrong[] = {"", "-1", "64", "1,", "1,,2", "3-1", "1-", "1.5", "left", "99999999999999999999"};
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        assert_false(channel_list_read(wrong[i], &read));
    struct random random = {1};
    for (uint64_t set = UINT64_MAX, i = 0; i < 1000; i++) {
        char text[CHANNEL_TEXT_BYTES];
        assert_true(channel_list_read(channel_list_text(set, text), &read) && read == set);
        set ^= UINT64_C(1) << (int)random_uniform(&random, 0, 64);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(constant_and_copied_channels_are_dropped), cmocka_unit_test(channels_are_kept_in_place),
        cmocka_unit_test(places_count_among_the_kept_channels), cmocka_unit_test(lists_read_as_typed_and_as_written)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
