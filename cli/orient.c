#include "cli/commands.h"
#include "cli/console.h"
#include "cli/live.h"
#include "core/angle.h"
#include "core/array/presets.h"
#include "core/array/wiring.h"
#include "db/models.h"
#include "locate/models.h"

#include <stdio.h>

enum { LINES_PER_S = 10, STAY_LINES = 15, PATIENCE_LINES = 60 * LINES_PER_S };
static const double STAY_DEG = 8, LEAST_TURN_DEG = 25;

/* It reads the service's estimates, until it has heard a talker stay in two places. */
struct orienting {
    size_t places, stay_lines, waited_lines;
    double place_deg[2]; /* the front and the left */
    struct reading last;
    struct training_set set; /* which has only the microphone's name */
};

static void follow_talker(struct orienting *orienting, double azimuth_deg)
{
    double *place_deg = &orienting->place_deg[orienting->places];
    const double turn_deg = fabs(angle_turn(orienting->place_deg[0], azimuth_deg));
    if (orienting->places == 1 && (turn_deg < LEAST_TURN_DEG || turn_deg > 180 - LEAST_TURN_DEG))
        return;
    if (fabs(angle_turn(*place_deg, azimuth_deg)) > STAY_DEG)
        orienting->stay_lines = 0;
    *place_deg += angle_turn(*place_deg, azimuth_deg) / (double)++orienting->stay_lines;
    if (orienting->stay_lines < STAY_LINES)
        return;
    orienting->stay_lines = orienting->waited_lines = 0;
    if (++orienting->places == 1)
        console_say("Now move half way round to its left, as it would see it, and talk from there.");
}

static bool take_reading(void *context, const struct reading *reading)
{
    struct orienting *orienting = context;
    const struct estimate *estimate = &reading->estimate;
    const bool starts = reading->seq == 1 || reading->restarts > orienting->last.restarts;
    orienting->last = *reading;
    if (starts) /* a board may have rotated its channels since the front was heard */
        orienting->places = orienting->stay_lines = 0;
    if (starts && estimate->status != ESTIMATE_NO_MIC)
        console_say("Stand straight in front of the device, a metre or two away, and talk. Keep other voices off.");
    if (estimate->talker.id && estimate->talker_is_speaking)
        follow_talker(orienting, estimate->talker.azimuth_deg);
    return estimate->status != ESTIMATE_NO_MIC && orienting->places < 2 && ++orienting->waited_lines <= PATIENCE_LINES;
}

static bool check_heard(const struct orienting *orienting, struct error *err)
{
    const struct estimate *estimate = &orienting->last.estimate;
    if (orienting->places == 2)
        return true;
    if (estimate->status == ESTIMATE_NO_MIC)
        return error_set(err, "the microphone was lost, and nothing was stored");
    return error_set(err, "no talker could be placed %s, and nothing was stored%s%s",
                     orienting->places ? "half way round to the left" : "in front", *estimate->message ? ": " : "",
                     estimate->message);
}

/* A calibration's labels already say which way is ahead, and must not be set aside for a preset. */
static bool check_uncalibrated(struct store *store, struct error *err)
{
    struct stored_model stored;
    if (!models_current(store, &stored, err))
        return false;
    if (!stored.id)
        return true;
    struct model *model = current_model_load(store, err);
    const bool is_free = model && (!calibration_has_clouds(&model->calibration) ||
                                   error_set(err,
                                             "%s has a calibration, whose labels say which way is ahead; "
                                             "--offset and --clockwise turn those",
                                             store_path(store)));
    model_destroy(model);
    return is_free;
}

/* The array is a view of the model's bytes, and changes them. */
static bool store_oriented(struct store *store, struct model *model, const struct orienting *orienting,
                           struct error *err)
{
    const size_t channels = (size_t)model->calibration.header->layout.offered;
    const bool is_upside_down = angle_turn(orienting->place_deg[0], orienting->place_deg[1]) < 0;
    struct array_model array;
    int64_t id;
    if (!array_model_open(model_part(model, ARRAY_CUE_NAME), channels, &array, err))
        return false;
    const bool may_turn = array.header->traits & ARRAY_MAY_ROTATE && array.channels == channels;
    const bool shows_turn = may_turn && wiring_gains_show_half_turn(orienting->last.gain_db, channels);
    array_orient(&array, orienting->place_deg[0], is_upside_down);
    if (shows_turn)
        array_set_gains(&array, orienting->last.gain_db);
    if (!models_add(store, model->bytes, model->size, &orienting->set, NAN, &id, err))
        return false;
    console_say("The front is at %.0f degrees of the array's own, which run %s. Model %lld of %s keeps that: 0 is now "
                "ahead, and 90 is to the left.",
                angle_from(-180, orienting->place_deg[0]), is_upside_down ? "clockwise" : "counter-clockwise",
                (long long)id, store_path(store));
    if (may_turn && !shows_turn)
        console_say("This board may start with its channels turned half round, and its capsules are too alike to show "
                    "it. Give 'pinna serve' --orient, and talk from the front after each start.");
    return true;
}

/* Before anybody is asked to talk. */
static bool check_microphone(const struct service_config *config, struct orienting *orienting, struct error *err)
{
    struct source *source = config->source;
    const struct pcm_info *info = source->open(source, err);
    if (!info)
        return false;
    if (!source->recording)
        snprintf(orienting->set.microphone, sizeof orienting->set.microphone, "%s", info->card);
    const bool is_usable = pcm_check_raw(info, err) &&
                           (config->array_name || info->board ||
                            error_set(err, "%s is no board that pinna knows; name its array with --array", info->card));
    source->close(source);
    return is_usable;
}

static bool check_unturned(struct frame frame, struct error *err)
{
    return (frame.offset_deg == 0 && !frame.clockwise) ||
           error_set(err,
                     "offset or clockwise is set, and would turn the frame again; take them out of the configuration");
}

static enum status orient(const struct call *call)
{
    struct error err;
    struct live_sources sources = {0};
    struct orienting orienting = {0};
    struct model *model = NULL;
    struct store *store = NULL;
    struct service_config config = {.array_name = call_text(call, &array_option),
                                    .half_turn = HALF_TURN_AS_HEARD,
                                    .lines_per_s = LINES_PER_S,
                                    .read = take_reading,
                                    .context = &orienting,
                                    .log = live_log};
    const bool done =
        call_engine_settings(call, &config.settings, &err) && check_unturned(config.settings.frame, &err) &&
        (store = store_open(call_text(call, &db_option), STORE_CREATE, &err)) && check_uncalibrated(store, &err) &&
        (config.source = live_source(call, &sources, &err)) && check_microphone(&config, &orienting, &err) &&
        service_run(&config, &err) && check_heard(&orienting, &err) &&
        (model = array_model_read(config.array_name ? config.array_name : orienting.last.board->name, &err)) &&
        store_oriented(store, model, &orienting, &err);
    model_destroy(model);
    replay_end(&sources.replay);
    store_close(store);
    return done ? STATUS_OK : console_fail(&err);
}

const struct command orient_command = {
    .name = "orient",
    .summary = "Find which way is ahead for an array that has no calibration",
    .details = "Asks you to talk from the front of the device, and then from half way round to its left. The array, "
               "turned into that frame, becomes the store's current model.",
    .options =
        (const struct option_spec *const[]){&db_option, &array_option, &live_mic_option, &replay_option,
                                            &channel_option, &playback_option, &offset_option, &clockwise_option, NULL},
    .run = orient,
};
