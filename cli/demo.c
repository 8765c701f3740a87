#include "cli/commands.h"
#include "cli/console.h"
#include "cli/demo_trials.h"
#include "cli/live.h"
#include "locate/models.h"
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
    .trials = {{"A second of noise from between the calibrated angles", "at", 4, 0, 1},
               {"Five seconds of a voice from anywhere in the room", "voice", 6, 1, 5}}};

static const struct act FOUR_CAPSULES = {"A board with four capsules, calibrated every 5 degrees",
                                         "board.db",
                                         "board.html",
                                         4,
                                         {5, 72, 2, SIMULATED_SWEEP_RATE_HZ},
                                         .in_another_room = true,
                                         .trials = {{"A second of a voice, in another room", "board", 4, 1, 1},
                                                    {"Two voices at once, in that room", "board-two", 2, 2, 2}}};

static const double BOARD_RADIUS_M = 0.046;
static const double LONGEST_SAYING_S = 60;

struct demo {
    char folder[PATH_MAX - 32], store_path[PATH_MAX];
    uint64_t seed;
    struct sound sayings[DEMO_VOICES]; /* without samples where there is none */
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
            break;
        if (wanted || errno != EEXIST)
            return error_set_errno(err, "cannot make the new folder %s", demo->folder);
    }
    return true;
}

static bool read_sayings(const struct call *call, struct demo *demo, struct error *err)
{
    bool done = true;
    for (size_t i = 0; done && call_item(call, &say_option, i); i++) {
        struct sound read = {0};
        done = sound_file_read(call_item(call, &say_option, i), CHANNEL_LIVE, LONGEST_SAYING_S, &read, err) &&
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

static struct model *calibrate(struct demo *demo, const struct act *act, struct error *err)
{
    snprintf(demo->store_path, sizeof demo->store_path, "%s/%s", demo->folder, act->store_name);
    const struct simulated_rig_config config = rig_for(act, demo->seed);
    struct simulated_rig *rig = simulated_rig_create(&config, err);
    struct store *store = rig ? store_open(demo->store_path, STORE_CREATE, err) : NULL;
    struct training_set set;
    struct model *model = store && simulated_sweep(rig, store, act->plan, &console_progress, err)
                              ? train(store, NULL, &console_progress, &set, err)
                              : NULL;
    store_close(store);
    simulated_rig_destroy(rig);
    return model;
}

static bool perform(struct demo *demo, const struct act *act, struct error *err)
{
    printf("== %s\n", act->title);
    struct model *model = calibrate(demo, act, err);
    struct simulated_rig_config config = rig_for(act, demo->seed + act->in_another_room);
    config.noise_seed++; /* so that no trial hears a take's own noise */
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", demo->folder, act->report_name);
    bool done = model && report_store(demo->store_path, path, err);
    for (size_t i = 0; done && i < COUNT_OF(act->trials); i++)
        done = demo_trials_run(&act->trials[i], &config, model, demo->folder, err);
    if (done)
        printf("\nTo see the calibration, open %s in a browser. To locate the recordings yourself:\n"
               "  pinna locate --db %s %s/%s-*.wav\n\n",
               path, demo->store_path, demo->folder, act->trials[1].file_prefix);
    model_destroy(model);
    return done;
}

/* The board is calibrated first, unless an earlier act has left its store. */
static bool separate_voices(struct demo *demo, struct error *err)
{
    printf("== Two people talk at once, and the board gives each one's voice\n");
    struct model *model =
        *demo->store_path ? current_model_read(demo->store_path, err) : calibrate(demo, &FOUR_CAPSULES, err);
    const struct simulated_rig_config config = rig_for(&FOUR_CAPSULES, demo->seed + 1);
    const bool done = model && demo_voices_run(demo->sayings, &config, model, demo->folder, err);
    if (done)
        printf("\nTo separate them yourself:\n  pinna separate --db %s %s/both.wav %s/voices\n", demo->store_path,
               demo->folder, demo->folder);
    model_destroy(model);
    return done;
}

/* Prints nothing of the training, as standard output is for the lines. */
static enum status go_live(const struct call *call, struct demo *demo, const struct act *act)
{
    struct error err;
    struct model *model = calibrate(demo, act, &err);
    if (!model)
        return console_fail(&err);
    model_destroy(model);
    const struct simulated_rig_config config = rig_for(act, demo->seed);
    struct wanderer wanderer = wanderer_in(&config);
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
    const enum status status = show(call, &demo);
    for (size_t i = 0; i < DEMO_VOICES; i++)
        free(demo.sayings[i].samples);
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
