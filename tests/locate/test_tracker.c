#include "core/angle.h"
#include "core/random.h"
#include "locate/tracker.h"
#include "tests/check.h"

static const double STEP_S = 0.032, NOISE_DEG = 1.5;

/* What a cue would make of a talker who is at this azimuth now. */
static struct fix heard(double azimuth_deg, struct random *random)
{
    return (struct fix){"made up",
                        .hold_s = 0.3,
                        .news = 1,
                        .worth = 1,
                        .log_odds = 7,
                        .azimuth_deg = azimuth_deg + NOISE_DEG * random_gaussian(random),
                        .noise_deg = NOISE_DEG,
                        .traits = {.bias_deg = 0.5, .resolution_deg = 12},
                        .sudden = true};
}

/* A step with one fix, of a source that has all of the sound. Returns its track, unless it is a stray. */
static const struct track *step(struct tracker *tracker, double now_s, struct fix fix)
{
    struct track *track = tracker_add(tracker, now_s, &fix, false);
    if (track)
        track->power_share = 1;
    tracker_tidy(tracker, now_s);
    return track;
}

/* Talks from one place for a second, after a pause, and returns the id that it has then. */
static uint32_t take_turn(struct tracker *tracker, double *now_s, double pause_s, double azimuth_deg,
                          struct random *random)
{
    const struct track *track = NULL;
    for (const double until_s = *now_s + pause_s; *now_s < until_s;)
        tracker_tidy(tracker, *now_s += STEP_S);
    for (int i = 0; i < 31; i++)
        track = step(tracker, *now_s += STEP_S, heard(azimuth_deg, random));
    return track->id;
}

/* The slow answer knows whose each fix is, and takes their mean. */
static void each_source_of_a_whole_sound_is_at_the_mean_of_its_own_fixes(void **state)
{
    struct random random = {4};
    for (int trial = 0; trial < 20; trial++) {
        struct tracker tracker = {.whole = true};
        const double first_deg = random_uniform(&random, 0, 360);
        double sums_deg[3] = {0}, counts[3] = {0};
        for (int i = 0; i < 300; i++) {
            const int who = (int)random_uniform(&random, 0, 4);
            struct fix fix = heard(who < 3 ? first_deg + 50 * who : random_uniform(&random, 0, 360), &random);
            fix.log_odds = who < 3 ? 7 : random_uniform(&random, -6, 1);
            step(&tracker, i * STEP_S, fix);
            sums_deg[who % 3] += (who < 3) * fix.azimuth_deg;
            counts[who % 3] += who < 3;
        }
        int found = 0;
        for (const struct track *track = tracker.tracks; track < tracker.tracks + MOST_TRACKS; track++) {
            if (!track->serial || !track_is_believed(track))
                continue;
            const struct position position = tracker_position(&tracker, track, 300 * STEP_S);
            const long who = lround(angle_turn(first_deg, position.azimuth_deg) / 50);
            assert_in_range(who, 0, 2);
            assert_near(angle_turn(sums_deg[who] / counts[who], position.azimuth_deg), 0,
                        0.3); /* outliers count less */
            assert_near(position.sigma_deg, NOISE_DEG / sqrt(counts[who]), 0.04);
            found++;
        }
        assert_int_equal(found, 3);
    }
}

static void six_who_take_turns_and_shift_in_their_seats_keep_their_ids(void **state)
{
    struct random random = {1};
    struct tracker tracker = {0};
    double now_s = 0;
    for (uint32_t turn = 0; turn < 60; turn++) {
        const uint32_t who = turn < 6 ? turn : (uint32_t)random_uniform(&random, 0, 6);
        const double pause_s = turn % 10 == 9 ? 90 : random_uniform(&random, 1.6, 3);
        const double azimuth_deg = 350 + 40 * who + random_uniform(&random, -4, 4);
        assert_int_equal(take_turn(&tracker, &now_s, pause_s, azimuth_deg, &random), 1 + who);
    }
}

/* At the least distance, the last fixes before a pause now and then look like the start of a walk. */
static void someone_who_answers_at_once_gets_an_id_of_their_own(void **state)
{
    struct random random = {5};
    for (int apart_deg = 25; apart_deg <= 180; apart_deg += 31) {
        int right = 0;
        for (int trial = 0; trial < 40; trial++) {
            struct tracker tracker = {0};
            double now_s = 0;
            bool is_right = true;
            for (uint32_t turn = 0; turn < 4; turn++)
                is_right &=
                    take_turn(&tracker, &now_s, trial / 20., 350 + turn % 2 * apart_deg, &random) == 1 + turn % 2;
            right += is_right;
        }
        assert_in_range(right, apart_deg > 25 ? 40 : 38, 40);
    }
}

static void an_id_is_not_used_again(void **state)
{
    struct random random = {2};
    struct tracker tracker = {0};
    double now_s = 0;
    assert_int_equal(take_turn(&tracker, &now_s, 0, 10, &random), 1);
    assert_int_equal(take_turn(&tracker, &now_s, 700, 10, &random), 2);
    tracker_forget(&tracker);
    assert_int_equal(take_turn(&tracker, &now_s, 0, 10, &random), 3);
}

/* Each step has a fix of one of them. */
static bool cross(const double speeds_deg_s[2], struct random *random)
{
    struct tracker tracker = {0};
    uint32_t before[2] = {0}, after[2] = {0};
    for (int i = -80; i <= 80; i++) {
        const int who = random_uniform(random, 0, 1) < 0.5;
        const struct track *track = step(&tracker, i * STEP_S, heard(speeds_deg_s[who] * i * STEP_S, random));
        (i < -40 ? before : after)[who] = track ? track->id : 0;
    }
    return before[0] != before[1] && before[0] == after[0] && before[1] == after[1];
}

static void two_who_cross_keep_their_ids(void **state)
{
    struct random random = {3};
    int kept = 0;
    for (int trial = 0; trial < 100; trial++)
        kept +=
            cross((double[]){random_uniform(&random, 15, 35), trial % 2 * random_uniform(&random, -35, -15)}, &random);
    assert_in_range(kept, 95, 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_source_of_a_whole_sound_is_at_the_mean_of_its_own_fixes),
                                       cmocka_unit_test(six_who_take_turns_and_shift_in_their_seats_keep_their_ids),
                                       cmocka_unit_test(someone_who_answers_at_once_gets_an_id_of_their_own),
                                       cmocka_unit_test(an_id_is_not_used_again),
                                       cmocka_unit_test(two_who_cross_keep_their_ids)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
