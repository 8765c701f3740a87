#include "acquire/sweep/sweep.h"
#include "acquire/walk/walk.h"
#include "cli/attendant.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/rig_options.h"
#include "cli/train.h"
#include "core/array/presets.h"
#include "db/sweeps.h"
#include "locate/models.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct option_spec angles_option = {"angles", OPTION_TEXT, "FIRST:LAST:STEP",
                                                 .help = "The angles in degrees, such as 0:358:2"};
static const struct option_spec passes_option = {
    "passes", OPTION_INTEGER, "N", "How often each angle is recorded", "4", .lowest = 1, .highest = 100};
static const struct option_spec arm_option = {
    "arm",         OPTION_NUMBER,
    "METRES",      "The distance from the microphone to the loudspeaker (default: found by ear)",
    .lowest = 0.1, .highest = 20};
static const struct option_spec new_option = {"new", OPTION_FLAG,
                                              .help = "Start a new sweep even if the last one is unfinished"};

static const struct option_spec trust_arm_option = {
    "trust-arm", OPTION_FLAG, .help = "Resume without listening: the arm is at the first angle and the room unchanged"};

static const struct option_spec train_option = {"train", OPTION_FLAG, .help = "Train when the sweep has ended"};
static const struct option_spec walk_option = {
    "walk", OPTION_FLAG, .help = "Calibrate several channels from a person who walks round talking, and train"};
static const struct option_spec start_array_option = {
    "array", OPTION_TEXT, "NAME|FILE.csv",
    .help = "Start from this microphone array's channels and places, so that a few directions are enough"};

struct acquire_job {
    struct rig_config rig;
    struct plan plan; /* without angles for a loudspeaker that is carried about */
    char description[SWEEP_PLAN_BYTES];
    bool walk, train;
    struct model *array; /* NULL, or what the calibration starts from */
};

/* Names all that a resumed sweep must share with its start. */
static void describe(struct acquire_job *job)
{
    const struct plan *plan = &job->plan;
    char angles[80] = "by hand", units[48] = "";
    if (plan->angles)
        snprintf(angles, sizeof angles, "angles %.10g:%.10g:%.10g", plan->first_deg,
                 plan_stop(plan, plan->angles - 1).azimuth_deg, plan->step_deg);
    if (job->rig.turntable.kind == TURNTABLE_GCODE && job->rig.turntable.units_per_deg != 1)
        snprintf(units, sizeof units, ", units-per-degree %.10g", job->rig.turntable.units_per_deg);
    snprintf(job->description, sizeof job->description, "%s, passes %d, seconds %g%s", angles, (int)plan->passes,
             job->rig.seconds, units);
}

/* The configuration file may describe a rig as well, but on the command line its options are a mistake. */
static bool read_walk(const struct call *call, struct acquire_job *job, struct error *err)
{
    static const struct option_spec *const options[] = {&angles_option,    &passes_option,  &arm_option,
                                                        &trust_arm_option, &speaker_option, &turntable_option};
    const struct option_spec *misplaced = call_first_typed(call, options, COUNT_OF(options));
    snprintf(job->description, sizeof job->description, "a walk");
    return !misplaced || error_set(err, "--%s is for a sweep, and does not go with --walk", misplaced->name);
}

static bool read_job(const struct call *call, struct acquire_job *job, struct error *err)
{
    const char *angles = call_text(call, &angles_option);
    *job = (struct acquire_job){.plan.passes = (size_t)call_number(call, &passes_option),
                                .walk = call_flag(call, &walk_option),
                                .train = call_flag(call, &train_option)};
    if (!rig_options_read(call, &job->rig, err) || (angles && !plan_parse(angles, job->plan.passes, &job->plan, err)))
        return false;
    if (job->walk)
        return read_walk(call, job, err);
    job->rig.arm_m = call_text(call, &arm_option) ? call_number(call, &arm_option) : 0;
    job->rig.trust_arm = call_flag(call, &trust_arm_option);
    if (!job->rig.turntable.spec)
        return error_set(err,
                         "--turntable is required: gcode:PORT, command:PROGRAM or manual. Without one, try --walk");
    describe(job);
    return angles || job->rig.turntable.kind == TURNTABLE_MANUAL ||
           error_set(err, "--angles is required, unless the turntable is manual");
}

/* With all its channels, so that other firmware is named and not a channel that it lacks. */
static bool check_raw(const char *mic_name, struct error *err)
{
    struct pcm *mic = rig_open_device(mic_name, PCM_CAPTURE, 0, err);
    const bool is_raw = mic && pcm_check_raw(pcm_info(mic), err);
    pcm_close(mic);
    return is_raw;
}

static bool acquire(const struct acquire_job *job, const char *db_path, struct session *session, struct error *err)
{
    session->store = store_open(db_path, STORE_CREATE, err);
    attendant_catch_signals(true);
    const bool recorded = session->store && store_claim(session->store, err) &&
                          (job->walk ? walk_run(job->rig.channels, session, job->array, err)
                                     : sweep_run(&job->rig, session, &job->plan, err));
    store_close(session->store);
    attendant_catch_signals(false);
    return recorded;
}

/* A walk is finished only once it has given a model. */
static enum status train_walk(const char *db_path, const struct model *array, const struct session *session)
{
    const enum status status = train_store(db_path, array, false);
    if (status != STATUS_OK) {
        console_say("The walk is kept. %s--new starts another.",
                    session->can_resume ? "The same command adds to it, and " : "");
        return status;
    }
    struct error err;
    struct store *store = store_open(db_path, STORE_WRITE, &err);
    const bool finished = store && sweeps_finish(store, session->sweep_id, &err);
    store_close(store);
    return finished ? STATUS_OK : console_fail(&err);
}

static enum status calibrate(const struct acquire_job *job, const char *db_path, bool start_over)
{
    struct error err;
    struct session session = {NULL, &terminal_attendant, job->description, job->rig.mic, .start_over = start_over};
    if ((!job->array || check_raw(job->rig.mic, &err)) && acquire(job, db_path, &session, &err))
        return job->walk    ? train_walk(db_path, job->array, &session)
               : job->train ? train_store(db_path, job->array, false)
                            : STATUS_OK;
    console_fail(&err);
    if (session.takes && session.can_resume)
        console_say(
            "Sweep %lld keeps its takes, %zu so far. The same command resumes it. To start another, %sadd --new.",
            (long long)session.sweep_id, session.takes, job->walk ? "" : "put the arm at the first angle and ");
    return STATUS_FAILED;
}

/* The sweep remembers a table by its whole path, so that training finds it from any folder. */
static bool read_array(const char *name, struct acquire_job *job, struct error *err)
{
    const struct array_preset *preset = preset_named(name);
    char path[PATH_MAX];
    job->array = array_model_read(name, err);
    if (!job->array)
        return false;
    if (!job->rig.channels)
        job->rig.channels = job->array->calibration.header->layout.kept;
    const size_t used = strlen(job->description);
    if (preset || realpath(name, path)) /* a pipe has no path */
        snprintf(job->description + used, sizeof job->description - used, SWEEP_ARRAY_MARK "%s",
                 preset ? preset->name : path);
    return true;
}

static enum status run(const struct call *call)
{
    struct error err;
    struct acquire_job job;
    char board[DEVICE_NAME_BYTES];
    if (!read_job(call, &job, &err))
        return console_wrong_call(&err);
    const char *array_name = call_text(call, &start_array_option);
    if (array_name && !read_array(array_name, &job, &err))
        return console_fail(&err);
    if (job.array && call_rank(call, &mic_option) == RANK_PRESET && devices_find_board(board)) {
        job.rig.mic = board;
        console_say("Recording from %s", board);
    }
    const enum status status = calibrate(&job, call_text(call, &db_option), call_flag(call, &new_option));
    model_destroy(job.array);
    return status;
}

const struct command acquire_command = {
    .name = "acquire",
    .summary = "Record a calibration: a loudspeaker's sweep, or a person's walk",
    .details = "Put the arm at the first angle before a new sweep. Each take is stored as it is made, and the same "
               "command resumes a sweep that was cut short. With '--turntable manual' and no --angles, you carry the "
               "loudspeaker from place to place and type the angles that you know. "
               "With --walk, a microphone of two or more channels needs only your voice.",
    .options = (const struct option_spec *const[]){&db_option, &walk_option, &start_array_option, &angles_option,
                                                   &passes_option, &arm_option, &new_option, &trust_arm_option,
                                                   &train_option, RIG_OPTIONS, NULL},
    .run = run,
};
