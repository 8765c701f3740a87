#include "cli/demo_trials.h"

#include "core/angle.h"
#include "core/random.h"
#include "core/vector.h"
#include "locate/voice_files.h"
#include "sim/simulated_sweep.h"

#include <limits.h>
#include <stdio.h>

struct stage {
    const struct demo_trials *trials;
    const struct simulated_rig_config *config;
    const char *folder;
    struct simulated_rig *rig;
    pinna_locator *locator;
    struct random random;
};

/* A place for a talker, half a metre or more from every wall. */
static struct spot draw_spot(struct stage *stage, double azimuth_deg)
{
    const struct room_config *room = &stage->config->room;
    double farthest_m = 3;
    for (size_t axis = 0; axis < 2; axis++)
        farthest_m = fmin(farthest_m, fmin(room->mic_m[axis], room->size_m[axis] - room->mic_m[axis]) - 0.5);
    const double distance_m = random_uniform(&stage->random, 0.8, farthest_m);
    return (struct spot){azimuth_deg, distance_m, random_uniform(&stage->random, 0, 0.5)};
}

static void print_row(struct spot truth, const struct estimate *estimate, const char *path)
{
    const struct sound_source *found = NULL;
    for (const struct sound_source *next = estimate->sources; next < estimate->sources + estimate->source_count; next++)
        if (!found || fabs(angle_turn(truth.azimuth_deg, next->azimuth_deg)) <
                          fabs(angle_turn(truth.azimuth_deg, found->azimuth_deg)))
            found = next;
    printf("%8.2f %6.2f m", truth.azimuth_deg, truth.distance_m);
    if (!found) {
        printf("%11s%33s%s\n", estimate_status_name(estimate->status), "", path);
        return;
    }
    char distance[16] = "";
    if (!isnan(found->distance_m))
        snprintf(distance, sizeof distance, "%.2f m", found->distance_m);
    printf("%11.2f %8s %6.2f %6.2f  %-8s%s\n", found->azimuth_deg, distance,
           fabs(angle_turn(truth.azimuth_deg, found->azimuth_deg)), found->sigma_deg, estimate->cue, path);
}

/* The recordings, and the talkers within each, are spread round the circle. */
static bool try_one(struct stage *stage, size_t index, struct error *err)
{
    const struct demo_trials *trials = stage->trials;
    const double turn = ((double)index + random_uniform(&stage->random, 0, 1)) / (double)trials->recordings;
    const double first_deg = floor(360 * turn) + round(random_uniform(&stage->random, 20, 80)) / 100;
    struct talker talkers[CUE_MOST_SOURCES] = {{.spot = {first_deg, stage->config->radius_m, 0}}};
    for (size_t i = 0; i < trials->talkers; i++)
        talkers[i] = talker_at(draw_spot(stage, angle_from(0, first_deg + 115 * (double)i)),
                               stage->config->noise_seed + CUE_MOST_SOURCES * index + i, SIMULATED_SWEEP_RATE_HZ);
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s-%06.2f.wav", stage->folder, trials->file_prefix, first_deg);
    const bool written = trials->talkers
                             ? simulated_scene_write(stage->rig, talkers, trials->talkers, trials->seconds, path, err)
                             : simulated_sweep_write_query(stage->rig, first_deg, path, err);
    if (!written || !recording_run(stage->locator, path, (struct result_reader){0}, err))
        return false;
    for (size_t i = 0; i < MAX(trials->talkers, 1); i++)
        print_row(talkers[i].spot, locator_estimate(stage->locator), path);
    return true;
}

bool demo_trials_run(const struct demo_trials *trials, const struct simulated_rig_config *config,
                     const struct model *model, const char *folder, struct error *err)
{
    struct stage stage = {trials, config, folder, simulated_rig_create(config, err),
                          .random = {config->noise_seed + trials->talkers}};
    bool done = stage.rig && (stage.locator = locator_for_answers(model, 0, err));
    printf("\n%s:\n%8s %19s %15s %6s  %s\n", trials->title, "true", "found", "error", "sigma", "cue");
    for (size_t i = 0; done && i < trials->recordings; i++)
        done = try_one(&stage, i, err);
    pinna_locator_destroy(stage.locator);
    simulated_rig_destroy(stage.rig);
    return done;
}

/* Keeps where each of the first MOST_TRACKS ids was last heard. */
static bool note_sources(void *context, const pinna_line *line, struct error *err)
{
    (void)err;
    pinna_source *heard = context;
    for (size_t i = 0; i < line->source_count; i++)
        if (line->sources[i].id <= MOST_TRACKS)
            heard[line->sources[i].id - 1] = line->sources[i];
    return true;
}

/* Each says all of their saying, and the one who ends first begins again. */
static bool write_conversation(struct stage *stage, const struct sound sayings[DEMO_VOICES], const char *path,
                               struct error *err)
{
    struct talker talkers[DEMO_VOICES];
    double seconds = 8;
    const double first_deg = random_uniform(&stage->random, 20, 70);
    for (size_t i = 0; i < DEMO_VOICES; i++) {
        const struct sound saying = sayings[i];
        const struct spot spot = {first_deg + 115 * (double)i, 1.2, 0.3};
        talkers[i] = talker_at(spot, stage->config->noise_seed + i, SIMULATED_SWEEP_RATE_HZ);
        if (!saying.frames)
            continue;
        const double power = vector_dot(saying.samples, saying.samples, saying.frames) / (double)saying.frames;
        talkers[i].sound = TALKER_RECORDING;
        talkers[i].gain = SIMULATED_RIG_LEVEL / sqrt(power + 1e-12);
        talkers[i].recording = saying.samples;
        talkers[i].recording_frames = saying.frames;
        /* The scene begins once the room has filled. */
        talkers[i].played_frames = saying.frames - simulated_rig_taps(stage->rig) % saying.frames;
        seconds = fmax(seconds, (double)saying.frames / saying.rate_hz);
    }
    printf("\nThey stand at %.1f and %.1f degrees, in another room than the calibration's. Listen to:\n  %s: what the "
           "board hears\n",
           talkers[0].spot.azimuth_deg, talkers[1].spot.azimuth_deg, path);
    return simulated_scene_write(stage->rig, talkers, DEMO_VOICES, seconds, path, err);
}

bool demo_voices_run(const struct sound sayings[DEMO_VOICES], const struct simulated_rig_config *config,
                     const struct model *model, const char *folder, struct error *err)
{
    pinna_source heard[MOST_TRACKS] = {0};
    struct stage stage = {.config = config, .rig = simulated_rig_create(config, err), .random = {config->noise_seed}};
    const struct locator_config tracking = {model, .settings.playback = NO_PLAYBACK, .every_s = LOCATOR_USUAL_EVERY_S,
                                            .voices = true};
    char path[PATH_MAX], voices[PATH_MAX];
    snprintf(path, sizeof path, "%s/both.wav", folder);
    snprintf(voices, sizeof voices, "%s/voices", folder);
    const bool done =
        stage.rig && write_conversation(&stage, sayings, path, err) &&
        (stage.locator = locator_create(&tracking, err)) &&
        voice_files_write(stage.locator, path, voices, (struct result_reader){note_sources, NULL, heard}, err);
    for (const pinna_source *source = heard; done && source < heard + MOST_TRACKS; source++)
        if (source->id)
            printf("  %s/%u.wav: the voice from %.1f degrees\n", voices, source->id, source->azimuth_deg);
    pinna_locator_destroy(stage.locator);
    simulated_rig_destroy(stage.rig);
    return done;
}
