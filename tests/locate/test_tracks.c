#include "core/angle.h"
#include "core/random.h"
#include "locate/tracks.h"
#include "tests/check.h"

static const struct cue_kind CUE = {.name = "made up", .brief_s = 0.25};
static const double TICK_S = 0.1, NOISE_DEG = 0.7;

/* What a cue would make of a talker who is at this azimuth now. */
static struct detection heard(double azimuth_deg, double speed_deg_s, struct random *random)
{
    struct peak peak = peak_blank();
    peak.age_s = CUE.brief_s / 2;
    peak.noise_deg = NOISE_DEG;
    peak.log_odds = 100;
    peak.least_log_odds = 10;
    peak.azimuth_deg = azimuth_deg - speed_deg_s * peak.age_s + NOISE_DEG * random_uniform(random, -sqrt(3), sqrt(3));
    struct detection detection = detection_of_peak(&CUE, &peak);
    detection.tally = (struct tally){1, 1, 1, 0};
    return detection;
}

static uint32_t id_of_one(struct tracks *tracks, double now_s, double azimuth_deg, struct random *random)
{
    struct scene scene = {{heard(azimuth_deg, 0, random)}, .count = 1};
    tracks_update(tracks, now_s, &scene, &(struct scene){0});
    assert_int_equal(scene.count, 1);
    return scene.detections[0].id;
}

static void two_who_take_turns_keep_their_ids(void **state)
{
    struct random random = {1};
    for (int apart_deg = 25; apart_deg <= 180; apart_deg += 31) {
        struct tracks tracks = {0};
        for (int tick = 0; tick < 600; tick++) {
            const int talker = tick / 50 % 2;
            if (tick % 50 >= 3) /* a breath between the turns */
                assert_int_equal(id_of_one(&tracks, tick * TICK_S, 350 + talker * apart_deg, &random), 1 + talker);
        }
    }
}

static void an_id_is_not_used_again(void **state)
{
    struct random random = {2};
    struct tracks tracks = {0};
    assert_int_equal(id_of_one(&tracks, 0, 10, &random), 1);
    assert_int_equal(id_of_one(&tracks, 100, 10, &random), 2);
    tracks_forget(&tracks);
    assert_int_equal(id_of_one(&tracks, 100.1, 10, &random), 3);
}

/* While they are within 12 degrees the cue hears one source, which is either of them. */
static bool cross(double speeds_deg_s[2], struct random *random)
{
    struct tracks tracks = {0};
    struct scene scene;
    for (int tick = -25; tick <= 25; tick++) {
        const double time_s = tick * TICK_S;
        scene = (struct scene){{heard(speeds_deg_s[0] * time_s, speeds_deg_s[0], random),
                                heard(speeds_deg_s[1] * time_s, speeds_deg_s[1], random)},
                               .count = 2};
        if (fabs(scene.detections[0].peak.azimuth_deg - scene.detections[1].peak.azimuth_deg) < 12) {
            scene.detections[0] = scene.detections[random_uniform(random, 0, 1) < 0.5];
            scene.count = 1;
        }
        tracks_update(&tracks, time_s, &scene, &(struct scene){0});
    }
    return scene.count == 2 && scene.detections[0].id == 1 && scene.detections[1].id == 2;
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
    const struct CMUnitTest tests[] = {cmocka_unit_test(two_who_take_turns_keep_their_ids),
                                       cmocka_unit_test(an_id_is_not_used_again),
                                       cmocka_unit_test(two_who_cross_keep_their_ids)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
