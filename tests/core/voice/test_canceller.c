#include "core/random.h"
#include "core/voice/canceller.h"
#include "tests/check.h"

enum { BLOCK = CANCELLER_BLOCK_FRAMES, CHANNELS = 2, TAPS = 40, SECOND_BLOCKS = 62, LONGEST_LAG = 4600 };

/* A loudspeaker in a room of a few echoes, and a visitor's noise. */
struct room {
    struct pool pool;
    struct echo_canceller *canceller;
    struct random random;
    size_t lags[TAPS];
    float gains[CHANNELS][TAPS], played[LONGEST_LAG + BLOCK];
};

static struct room *room_create(size_t delay_frames)
{
    struct error err;
    struct room *room = NEW(struct room, 1, &err);
    assert_ok(room && (room->canceller = canceller_create(&room->pool, CHANNELS, &err)), &err);
    canceller_restart(room->canceller, CHANNELS);
    room->random.state = 1;
    for (size_t tap = 0; tap < TAPS; tap++) {
        room->lags[tap] = delay_frames + tap * tap * 2 / 3;
        for (size_t m = 0; m < CHANNELS; m++)
            room->gains[m][tap] = (float)random_gaussian(&room->random) / (float)(1 + tap);
    }
    return room;
}

static void room_destroy(struct room *room)
{
    pool_release(&room->pool);
    free(room);
}

/* Returns by how many decibels the echo was lessened in the last half second. What is done to the visitor counts too.
 */
static double play(struct room *room, int seconds, float loudness, float volume, float visitor)
{
    double before = 1e-12, after = 1e-12;
    for (int left = seconds * SECOND_BLOCKS; left-- > 0;) {
        float *now = room->played + LONGEST_LAG, heard[BLOCK * CHANNELS], own[BLOCK * CHANNELS];
        memmove(room->played, room->played + BLOCK, LONGEST_LAG * sizeof *now);
        random_noise(&room->random, loudness, now, BLOCK);
        random_noise(&room->random, visitor, own, COUNT_OF(own));
        for (size_t i = 0; i < COUNT_OF(heard); i++) {
            heard[i] = own[i];
            for (size_t tap = 0; tap < TAPS; tap++)
                heard[i] += volume * room->gains[i % CHANNELS][tap] * *(now + i / CHANNELS - room->lags[tap]);
        }
        before += left < SECOND_BLOCKS / 2 ? vector_squared_distance(heard, own, COUNT_OF(own)) : 0;
        canceller_apply(room->canceller, now, heard);
        after += left < SECOND_BLOCKS / 2 ? vector_squared_distance(heard, own, COUNT_OF(own)) : 0;
    }
    return 10 * log10(before / after);
}

static void an_echo_of_any_delay_is_taken_out_and_a_visitor_left_in(void **state)
{
    for (size_t delay_frames = 10; delay_frames < 3500; delay_frames += 1700) {
        struct room *room = room_create(delay_frames);
        const double alone_db = play(room, 6, 0.1F, 1, 1e-3F), beside_db = play(room, 2, 0.1F, 1, 0.02F);
        assert_that(alone_db > 20 && beside_db > 17, "%zu: %g and %g dB", delay_frames, alone_db, beside_db);
        room_destroy(room);
    }
}

static void a_new_volume_is_followed_within_a_second(void **state)
{
    struct room *room = room_create(80);
    play(room, 4, 0.1F, 1, 1e-3F);
    const double louder_db = play(room, 1, 0.1F, 3, 1e-3F), softer_db = play(room, 1, 0.1F, 0.7F, 1e-3F);
    assert_that(louder_db > 20 && softer_db > 15, "%g and %g dB", louder_db, softer_db);
    room_destroy(room);
}

static void silence_leaves_the_sound_alone_and_the_path_known(void **state)
{
    struct room *room = room_create(80);
    play(room, 4, 0.1F, 1, 1e-3F);
    assert_near(play(room, 3, 0, 1, 0.05F), 0, 1e-9);
    assert_null(canceller_residue(room->canceller));
    assert_true(play(room, 1, 0.1F, 1, 1e-3F) > 20);
    room_destroy(room);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(an_echo_of_any_delay_is_taken_out_and_a_visitor_left_in),
                                       cmocka_unit_test(a_new_volume_is_followed_within_a_second),
                                       cmocka_unit_test(silence_leaves_the_sound_alone_and_the_path_known)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
