#include "cli/commands.h"
#include "cli/console.h"
#include "cli/live.h"
#include "core/angle.h"
#include "core/vector.h"
#include "locate/voice_files.h"
#include "serve/wanderer.h"
#include "sim/simulated_sweep.h"
#include "sound/resample.h"
#include "sound/sound_file.h"
#include "train/train.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

static const struct option_spec seed_option = {"seed", OPTION_INTEGER, "N", "Draws the rooms and all noise",
                                               "1",    .highest = 1e9};
static const struct option_spec live_option = {
    "live", OPTION_FLAG, .help = "Run the live locator on two talkers who walk round a microphone with four capsules"};
static const struct option_spec one_mic_option = {
    "one-mic", OPTION_FLAG, .help = "Only one microphone; with --live, the two talkers take turns"};
static const struct option_spec voices_option = {
    "voices", OPTION_FLAG, .help = "Only play two people at once, and leave each one's voice in a file"};
static const struct option_spec say_option = {
    "say", OPTION_LIST, "SOUND",
    .help = "What one of the two says, in place of synthetic babble; give it twice for both"};

enum { DEMO_VOICES = 2 };

/* Fresh recordings from the simulated room, located and printed beside the truth. */
struct demo_trials {
    const char *title;
    const char *file_prefix;
    size_t recordings, sources; /* in each */
    double seconds;
    enum talker_sound sound; /* noise comes from the calibrated circle, and voices from anywhere */
};

/* One kind of microphone, from its calibration to its trials. */
struct act {
    const char *title;
    const char *store_name, *report_name;
    size_t capsules;
    struct simulated_plan plan;
    bool in_another_room;
    struct demo_trials trials[2];
};

static const struct act ONE_MICROPHONE = {
    "One microphone, calibrated by a loudspeaker every 2 degrees",
    "store.db",
    "report.html",
    1,
    {2, 180, 4, SIMULATED_SWEEP_RATE_HZ},
    .trials = {{"A second of noise from between the calibrated angles", "at", 4, 1, 1, TALKER_NOISE},
               {"Five seconds of a voice from anywhere in the room", "voice", 6, 1, 5, TALKER_VOICE}}};

static const struct act FOUR_CAPSULES = {
    "A board with four capsules, calibrated every 5 degrees",
    "board.db",
    "board.html",
    4,
    {5, 72, 2, SIMULATED_SWEEP_RATE_HZ},
    .in_another_room = true,
    .trials = {{"A second of a voice, in another room", "board", 4, 1, 1, TALKER_VOICE},
               {"Two voices at once, in that room", "board-two", 2, 2, 2, TALKER_VOICE}}};

static const double BOARD_RADIUS_M = 0.046;
static const double LONGEST_SAYING_S = 60;

struct demo {
    char folder[PATH_MAX - 32], store_path[PATH_MAX];
    uint64_t seed;
    struct sound sayings[DEMO_VOICES]; /* without samples where there is none */
    struct model *model;               /* of that store */
    struct simulated_rig *rig;
    struct random random; /* of the sources' places */
};

/* The folder is always a new one, so that nothing of the user's is overwritten. */
static bool make_folder(struct demo *demo, const char *wanted, struct error *err)
{
    for (int copy = 1;; copy++) {
        if (wanted || copy == 1)
            snprintf(demo->folder, sizeof demo->folder, "%s", wanted ? wanted : "pinna-demo");
        else
            snprintf(demo->folder, sizeof demo->folder, "pinna-demo-%d", copy);
        if (mkdir(demo->folder, 0777) == 0)
            return true;
        if (wanted || errno != EEXIST)
            return error_set_errno(err, "cannot make the new folder %s", demo->folder);
    }
}

static bool read_sayings(const struct call *call, struct demo *demo, struct error *err)
{
    bool done = true;
    for (size_t i = 0; done && call_item(call, &say_option, i); i++) {
        struct sound read = {0};
        done = sound_file_read(call_item(call, &say_option, i), LONGEST_SAYING_S, &read, err) &&
               resample(read, SIMULATED_SWEEP_RATE_HZ, &demo->sayings[i], err);
        free(read.samples);
    }
    return done;
}

static struct simulated_rig_config rig_for(const struct act *act, uint64_t seed)
{
    struct simulated_rig_config config = simulated_rig_defaults(seed, SIMULATED_SWEEP_RATE_HZ);
    if (act->capsules > 1)
        config.room.body = body_ring(act->capsules, BOARD_RADIUS_M, false);
    return config;
}

static bool enter_room(struct demo *demo, struct simulated_rig_config config, struct error *err)
{
    simulated_rig_destroy(demo->rig);
    demo->rig = simulated_rig_create(&config, err);
    return demo->rig;
}

static bool calibrate(struct demo *demo, const struct act *act, struct error *err)
{
    snprintf(demo->store_path, sizeof demo->store_path, "%s/%s", demo->folder, act->store_name);
    struct store *store =
        enter_room(demo, rig_for(act, demo->seed), err) ? store_open(demo->store_path, STORE_CREATE, err) : NULL;
    const bool swept = store && simulated_sweep(demo->rig, store, act->plan, &console_progress, err);
    model_destroy(demo->model);
    demo->model = swept ? train(store, NULL, &console_progress, &(struct training_set){0}, err) : NULL;
    store_close(store);
    return demo->model;
}

/* A place for a talker, half a metre or more from every wall. */
static struct spot draw_spot(struct demo *demo, double azimuth_deg)
{
    const struct room_config *room = &demo->rig->config.room;
    double farthest_m = 3;
    for (size_t axis = 0; axis < 2; axis++)
        farthest_m = fmin(farthest_m, fmin(room->mic_m[axis], room->size_m[axis] - room->mic_m[axis]) - 0.5);
    const double distance_m = random_uniform(&demo->random, 0.8, farthest_m);
    return (struct spot){azimuth_deg, distance_m, random_uniform(&demo->random, 0, 0.5)};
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

/* The recordings, and the sources within each, are spread round the circle. */
static bool try_one(struct demo *demo, const struct demo_trials *trials, size_t index, pinna_locator *locator,
                    struct error *err)
{
    const struct simulated_rig_config *config = &demo->rig->config;
    const double turn = ((double)index + random_uniform(&demo->random, 0, 1)) / (double)trials->recordings;
    const double first_deg = floor(360 * turn) + round(random_uniform(&demo->random, 20, 80)) / 100;
    struct talker talkers[CUE_MOST_SOURCES];
    for (size_t i = 0; i < trials->sources; i++) {
        const double azimuth_deg = angle_from(0, first_deg + 115 * (double)i);
        const struct spot spot = trials->sound == TALKER_NOISE ? (struct spot){azimuth_deg, config->radius_m, 0}
                                                               : draw_spot(demo, azimuth_deg);
        talkers[i] = talker_at(spot, config->noise_seed + CUE_MOST_SOURCES * index + i, SIMULATED_SWEEP_RATE_HZ);
        talkers[i].sound = trials->sound;
    }
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s-%06.2f.wav", demo->folder, trials->file_prefix, first_deg);
    if (!simulated_scene_write(demo->rig, talkers, trials->sources, trials->seconds, path, err) ||
        !recording_run(locator, path, (struct result_reader){0}, err))
        return false;
    for (size_t i = 0; i < trials->sources; i++)
        print_row(talkers[i].spot, locator_estimate(locator), path);
    return true;
}

static bool perform(struct demo *demo, const struct act *act, struct error *err)
{
    printf("== %s\n", act->title);
    struct simulated_rig_config config = rig_for(act, demo->seed + act->in_another_room);
    config.noise_seed++; /* so that no trial hears a take's own noise */
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", demo->folder, act->report_name);
    if (!calibrate(demo, act, err) || !report_store(demo->store_path, path, err) || !enter_room(demo, config, err))
        return false;
    pinna_locator *locator = locator_for_answers(demo->model, 0, err);
    bool done = locator;
    for (const struct demo_trials *trials = act->trials; done && trials < act->trials + COUNT_OF(act->trials);
         trials++) {
        printf("\n%s:\n%8s %19s %15s %6s  %s\n", trials->title, "true", "found", "error", "sigma", "cue");
        for (size_t i = 0; done && i < trials->recordings; i++)
            done = try_one(demo, trials, i, locator, err);
    }
    if (done)
        printf("\nTo see the calibration, open %s in a browser. To locate the recordings yourself:\n"
               "  pinna locate --db %s %s/%s-*.wav\n\n",
               path, demo->store_path, demo->folder, act->trials[1].file_prefix);
    pinna_locator_destroy(locator);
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
static bool write_conversation(struct demo *demo, const char *path, struct error *err)
{
    struct talker talkers[DEMO_VOICES];
    double seconds = 8;
    const double first_deg = random_uniform(&demo->random, 20, 70);
    for (size_t i = 0; i < DEMO_VOICES; i++) {
        const struct sound saying = demo->sayings[i];
        const struct spot spot = {first_deg + 115 * (double)i, 1.2, 0.3};
        talkers[i] = talker_at(spot, demo->rig->config.noise_seed + i, SIMULATED_SWEEP_RATE_HZ);
        if (!saying.frames)
            continue;
        const double power = vector_dot(saying.samples, saying.samples, saying.frames) / (double)saying.frames;
        talkers[i].sound = TALKER_RECORDING;
        talkers[i].gain = SIMULATED_RIG_LEVEL / sqrt(power + 1e-12);
        talkers[i].recording = saying.samples;
        talkers[i].recording_frames = saying.frames;
        /* The scene begins once the room has filled. */
        talkers[i].played_frames = saying.frames - demo->rig->taps % saying.frames;
        seconds = fmax(seconds, (double)saying.frames / saying.rate_hz);
    }
    printf("\nThey stand at %.1f and %.1f degrees, in another room than the calibration's. Listen to:\n  %s: what the "
           "board hears\n",
           talkers[0].spot.azimuth_deg, talkers[1].spot.azimuth_deg, path);
    return simulated_scene_write(demo->rig, talkers, DEMO_VOICES, seconds, path, err);
}

/* The board is calibrated first, unless an earlier act has done that. */
static bool separate_voices(struct demo *demo, struct error *err)
{
    printf("== Two people talk at once, and the board gives each one's voice\n");
    char path[PATH_MAX], voices[PATH_MAX];
    snprintf(path, sizeof path, "%s/both.wav", demo->folder);
    snprintf(voices, sizeof voices, "%s/voices", demo->folder);
    if ((!demo->model && !calibrate(demo, &FOUR_CAPSULES, err)) ||
        !enter_room(demo, rig_for(&FOUR_CAPSULES, demo->seed + 1), err) || !write_conversation(demo, path, err))
        return false;
    const struct locator_config tracking = {demo->model, .settings.playback = NO_PLAYBACK,
                                            .every_s = LOCATOR_USUAL_EVERY_S, .voices = true};
    pinna_source heard[MOST_TRACKS] = {0};
    pinna_locator *locator = locator_create(&tracking, err);
    const bool done =
        locator && voice_files_write(locator, path, voices, (struct result_reader){note_sources, NULL, heard}, err);
    pinna_locator_destroy(locator);
    if (!done)
        return false;
    for (const pinna_source *source = heard; source < heard + MOST_TRACKS; source++)
        if (source->id)
            printf("  %s/%u.wav: the voice from %.1f degrees\n", voices, source->id, source->azimuth_deg);
    printf("\nTo separate them yourself:\n  pinna separate --db %s %s %s\n", demo->store_path, path, voices);
    return true;
}

/* Prints nothing of the training, as standard output is for the lines. */
static enum status go_live(const struct call *call, struct demo *demo, const struct act *act)
{
    struct error err;
    if (!calibrate(demo, act, &err))
        return console_fail(&err);
    struct wanderer wanderer = wanderer_in(&demo->rig->config);
    return live_run(call, (struct service_config){demo->store_path, .source = &wanderer.source});
}

static enum status show(const struct call *call, struct demo *demo)
{
    struct error err;
    const bool one_mic = call_flag(call, &one_mic_option);
    if (!read_sayings(call, demo, &err) || !make_folder(demo, call->operand_count ? call->operands[0] : NULL, &err))
        return console_fail(&err);
    if (call_flag(call, &live_option))
        return go_live(call, demo, one_mic ? &ONE_MICROPHONE : &FOUR_CAPSULES);
    const bool located = call_flag(call, &voices_option) ||
                         (perform(demo, &ONE_MICROPHONE, &err) && (one_mic || perform(demo, &FOUR_CAPSULES, &err)));
    return located && (one_mic || separate_voices(demo, &err)) ? STATUS_OK : console_fail(&err);
}

static bool check_call(const struct call *call, struct error *err)
{
    const bool live = call_flag(call, &live_option);
    if (call_item(call, &say_option, DEMO_VOICES))
        return error_set(err, "--say may be given at most twice");
    if ((call_flag(call, &voices_option) || call_item(call, &say_option, 0)) &&
        (live || call_flag(call, &one_mic_option)))
        return error_set(err, "--voices and --say cannot go with --live or --one-mic");
    return live_check(call, live, err);
}

static enum status run(const struct call *call)
{
    struct error err;
    if (!check_call(call, &err))
        return console_wrong_call(&err);
    struct demo demo = {.seed = (uint64_t)call_number(call, &seed_option)};
    demo.random.state = demo.seed;
    const enum status status = show(call, &demo);
    for (size_t i = 0; i < DEMO_VOICES; i++)
        free(demo.sayings[i].samples);
    model_destroy(demo.model);
    simulated_rig_destroy(demo.rig);
    return status;
}

const struct command demo_command = {
    .name = "demo",
    .operands = "[FOLDER]",
    .summary = "Calibrate simulated microphones, and locate and separate sounds",
    .details = "Needs no hardware. The stores, the recordings and the reports are left in FOLDER, which must be new "
               "(default: pinna-demo). With --live it goes on as 'pinna serve' does, and takes that command's options.",
    .most_operands = 1,
    .options = (const struct option_spec *const[]){&seed_option, &live_option, &one_mic_option, &voices_option,
                                                   &say_option, LIVE_OPTIONS, NULL},
    .run = run,
};
