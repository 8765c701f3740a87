#include "acquire/sweep/sweep.h"
#include "cli/attendant.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/rig_options.h"
#include "sound/pcm.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static const struct option_spec store_option = {"db", OPTION_TEXT, "FILE", "The store, whose disk is checked",
                                                .preset = "./pinna.db"};

static const struct option_spec arrays_option = {
    "arrays", OPTION_FLAG, .help = "Only list the arrays that --array knows, and where their facts are from"};

enum grade { FINE, WARNING, PROBLEM };

enum { USUAL_TAKES = 720, USUAL_RATE_HZ = 48000 };
static const double DEAD_DBFS = -130; /* below the noise of any converter */
static const double AMPLE_SNR_DB = 25;
static const double NEAR_CLIPPING_DBFS = -15; /* the peaks of Gaussian noise are 13 dB above its level */

struct examination {
    bool json, has_problem, unwritten;
    bool needs_sweep; /* or else an array may locate without one */
    size_t devices;
    struct error output_err;
};

PRINTF_LIKE(4, 5)
static void report(struct examination *exam, enum grade grade, const char *subject, const char *format, ...)
{
    static const char *const grades[] = {"ok", "warning", "problem"};
    char finding[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(finding, sizeof finding, format, arguments);
    va_end(arguments);
    exam->has_problem = exam->has_problem || grade == PROBLEM;
    if (!exam->json) {
        printf("%-8s %-12s %s\n", grades[grade], subject, finding);
        fflush(stdout);
        return;
    }
    cJSON *line = cJSON_CreateObject();
    if (!cJSON_AddStringToObject(line, "status", grades[grade]) || !cJSON_AddStringToObject(line, "subject", subject) ||
        !cJSON_AddStringToObject(line, "finding", finding)) {
        cJSON_Delete(line);
        line = NULL;
    }
    exam->unwritten = !console_print_json(line, &exam->output_err) || exam->unwritten;
}

static void report_sweep_problem(struct examination *exam, const char *subject, const struct error *err)
{
    report(exam, exam->needs_sweep ? PROBLEM : WARNING, subject, "%s%s", err->message,
           exam->needs_sweep ? "" : ". This matters only for a sweep");
}

static void report_board(struct examination *exam, const struct device *device)
{
    const struct array_preset *board = device->board;
    const struct pcm_info info = {.board = board, .layout.offered = device->channels};
    struct error err;
    if (device->channels && !pcm_check_raw(&info, &err)) {
        report(exam, WARNING, "board", "%s", err.message);
        return;
    }
    for (const struct array_preset *other = board; other->name; other++)
        if (other == board || (other->card && board->card && strcmp(other->card, board->card) == 0))
            report(exam, FINE, "board", "%s %s the %s, which needs no calibration: --array %s", device->name,
                   other == board ? "is" : "may instead be", other->title, other->name);
}

static void list_arrays(struct examination *exam)
{
    for (const struct array_preset *preset = ARRAY_PRESETS; preset->name; preset++) {
        const uint64_t slots = ((UINT64_C(1) << preset->capsules) - 1) << preset->first_slot;
        char text[CHANNEL_TEXT_BYTES];
        report(exam, preset->doubt ? WARNING : FINE, "array", "%s: %s, on %s. From: %s%s%s", preset->name,
               preset->title, channel_layout_text((struct channel_layout){preset->channels, slots}, text),
               preset->source, preset->doubt ? ". Weakly sourced: " : "", preset->doubt ? preset->doubt : "");
    }
    report(exam, WARNING, "array", "none of these has been tried on its hardware; check yours with 'pinna orient'");
}

static void report_device(void *context, const struct device *device)
{
    struct examination *exam = context;
    exam->devices++;
    report(exam, FINE, "card", "--%s %s is %s: %s", device->direction == PCM_CAPTURE ? "mic" : "speaker", device->name,
           device->description, device->offer);
    if (device->board)
        report_board(exam, device);
    else if (device->direction == PCM_CAPTURE && strcasestr(device->description, "ReSpeaker Lite"))
        report(exam, WARNING, "board",
               "%s is the ReSpeaker Lite, which gives only processed sound and so cannot locate; "
               "'pinna doctor --arrays' lists the boards that can",
               device->name);
}

/* Such as hw:1,0 or plughw:CARD=1. */
static bool is_numbered(const char *name)
{
    char digit[2];
    return sscanf(name, "%*[a-z]:CARD=%1[0-9]", digit) == 1 || sscanf(name, "%*[a-z]:%1[0-9]", digit) == 1;
}

static struct pcm *examine_device(struct examination *exam, const char *name, enum pcm_direction direction,
                                  uint64_t channels)
{
    const char *subject = direction == PCM_CAPTURE ? "microphone" : "loudspeaker";
    struct error err;
    struct pcm *pcm = rig_open_device(name, direction, channels, &err);
    if (!pcm) {
        if (direction == PCM_CAPTURE)
            report(exam, PROBLEM, subject, "%s", err.message);
        else
            report_sweep_problem(exam, subject, &err);
        return NULL;
    }
    const struct pcm_info *info = pcm_info(pcm);
    report(exam, FINE, subject, "'%s' is %s, used as %s at %d Hz with %d channel%s", name, info->card, info->format,
           info->rate_hz, info->layout.offered, info->layout.offered == 1 ? "" : "s");
    if (is_numbered(name))
        report(exam, WARNING, subject, "card numbers change at boot; use the card's name from the list above");
    if (info->server && !pcm_check_raw(info, &err))
        report(exam, WARNING, subject, "%s", err.message);
    else if (info->server)
        report(exam, WARNING, subject, "%s may mix and process the channels%s; a name from the list above avoids it",
               info->server,
               info->server_source < 0 ? ", and without pactl nothing tells when it records the loudspeaker instead"
                                       : "");
    return pcm;
}

static void examine_mixer(struct examination *exam, const struct mixer_state *mixer)
{
    static const char *const findings[] = {
        [GAIN_CONTROL_NONE] = "no switch for automatic gain control",
        [GAIN_CONTROL_OFF] = "automatic gain control is off",
        [GAIN_CONTROL_SWITCHED_OFF] = "automatic gain control was on; pinna switches it off whenever it listens",
        [GAIN_CONTROL_STUCK_ON] = "automatic gain control cannot be switched off; try alsamixer, or another microphone",
    };
    report(exam, mixer->gain_control == GAIN_CONTROL_STUCK_ON ? PROBLEM : FINE, "mixer", "%s%s%s",
           findings[mixer->gain_control], *mixer->settings ? ". Settings: " : "", mixer->settings);
}

static void report_probe(struct examination *exam, const struct recording *recording)
{
    const double snr_db = recording->level_dbfs - recording->background_dbfs;
    const char *advice = recording->level_dbfs > NEAR_CLIPPING_DBFS
                             ? "; that is near clipping, so lower the microphone's gain or the volume"
                         : snr_db < AMPLE_SNR_DB
                             ? "; for fewer retakes, quieten the room or raise the volume or --level"
                             : "";
    report(exam, *advice ? WARNING : FINE, "probe", "heard at %.0f dBFS, %.0f dB above the background, after %.0f ms%s",
           recording->level_dbfs, snr_db, 1000 * recording->latency_s, advice);
}

static void examine_sound(struct examination *exam, struct rig *rig)
{
    struct error err;
    const struct recording *recording = &rig->recording;
    enum take_verdict verdict = rig_try_take(rig, &err);
    if (verdict == TAKE_FLAWED) /* one knock is no finding */
        verdict = rig_try_take(rig, &err);
    if (recording->background_dbfs < DEAD_DBFS)
        report(exam, verdict == TAKE_GOOD ? WARNING : PROBLEM, "background",
               "digital silence: the microphone is muted or gated; look at alsamixer and --channel");
    else if (!isnan(recording->background_dbfs))
        report(exam, FINE, "background", "%.0f dBFS", recording->background_dbfs);
    char text[CHANNEL_SURVEY_TEXT_BYTES];
    if (verdict == TAKE_GOOD && pcm_info(rig->mic)->layout.offered > 1)
        report(exam, FINE, "channels", "a sweep would record %s",
               channel_survey_text(&recording->survey, pcm_info(rig->mic)->layout, recording->layout, text));
    if (verdict == TAKE_GOOD)
        report_probe(exam, recording);
    else
        report_sweep_problem(exam, "probe", &err);
}

static void examine_controller(struct examination *exam, const struct turntable *table)
{
    const double units_per_deg = fabs(table->config.units_per_deg);
    const double step_deg = 1 / (table->gcode.axis.steps_per_unit * units_per_deg);
    const double top_speed_deg_s = table->gcode.axis.top_speed_per_s / units_per_deg;
    report(exam, FINE, "turntable", "%s answers and is idle", table->gcode.firmware);
    if (step_deg > TURNTABLE_LONGEST_STEP_DEG)
        report(exam, WARNING, "turntable",
               "a motor step is %.2f degrees, so a sweep stops at any angle that lies between two steps; use "
               "microsteps or gears, and check --units-per-degree",
               step_deg);
    if (top_speed_deg_s < table->config.speed_deg_s)
        report(exam, WARNING, "turntable",
               "the controller caps the speed at %.2g degrees a second, so the sweep takes longer than --turn-speed "
               "says; raise $110 in GRBL, or M203 in Marlin",
               top_speed_deg_s);
}

static void examine_table(struct examination *exam, struct rig *rig)
{
    const struct turntable_config *config = &rig->config.turntable;
    struct error err;
    if (config->kind == TURNTABLE_NONE)
        report(exam, WARNING, "turntable",
               "none is set; for a sweep, give --turntable gcode:PORT, command:PROGRAM or manual");
    else if (!turntable_open(&rig->table, config, rig->attendant, &err))
        report(exam, PROBLEM, "turntable", "%s", err.message);
    else if (config->kind == TURNTABLE_GCODE)
        examine_controller(exam, &rig->table);
    else if (config->kind == TURNTABLE_COMMAND)
        report(exam, FINE, "turntable", "%s was not run, as it would move the table; try it with an angle",
               config->spec);
    else
        report(exam, FINE, "turntable", "you move the loudspeaker yourself");
}

static void examine_disk(struct examination *exam, const char *path, double seconds, double samples_per_s)
{
    struct error err;
    double free_mb;
    if (sweep_check_disk(path, USUAL_TAKES * seconds, samples_per_s, &free_mb, &err))
        report(exam, FINE, "disk", "%.0f MB are free for %s, enough for a sweep of %d takes", free_mb, path,
               USUAL_TAKES);
    else
        report_sweep_problem(exam, "disk", &err);
}

static void examine_rig(struct examination *exam, const struct rig_config *config, const char *store_path)
{
    devices_visit(report_device, exam);
    if (!exam->devices)
        report(exam, WARNING, "card", "none was found; plug one in, and see that you are in the group 'audio'");
    struct error err;
    struct rig rig = {*config, &terminal_attendant,
                      .mic = examine_device(exam, config->mic, PCM_CAPTURE, config->channels)};
    const struct pcm_info *mic = rig.mic ? pcm_info(rig.mic) : NULL;
    if (mic)
        examine_mixer(exam, &mic->mixer);
    exam->needs_sweep |= mic && mic->channels == 1;
    rig.speaker = examine_device(exam, config->speaker, PCM_PLAYBACK, 0);
    if (mic && rig.speaker && rig_prepare(&rig, &err))
        examine_sound(exam, &rig);
    else if (mic && rig.speaker)
        report_sweep_problem(exam, "probe", &err);
    examine_table(exam, &rig);
    examine_disk(exam, store_path, config->seconds, mic ? mic->rate_hz * mic->channels : USUAL_RATE_HZ);
    rig_close(&rig);
}

static enum status run(const struct call *call)
{
    struct error err;
    struct rig_config config;
    if (!rig_options_read(call, &config, &err))
        return console_wrong_call(&err);
    struct examination exam = {.json = call_flag(call, &json_option),
                               .needs_sweep = config.turntable.spec || call_rank(call, &speaker_option) > RANK_PRESET};
    char board[DEVICE_NAME_BYTES];
    if (!exam.needs_sweep && call_rank(call, &mic_option) == RANK_PRESET && devices_find_board(board))
        config.mic = board; /* as serve would take it */
    if (call_flag(call, &arrays_option))
        list_arrays(&exam);
    else
        examine_rig(&exam, &config, call_text(call, &store_option));
    return exam.unwritten ? console_fail(&exam.output_err) : exam.has_problem ? STATUS_FAILED : STATUS_OK;
}

const struct command doctor_command = {
    .name = "doctor",
    .summary = "List the sound cards and check the rig",
    .details = "Plays the probe once, and moves nothing. The exit status is 1 if there is a problem. For a microphone "
               "array, what would only stop a sweep is a warning, unless --speaker or --turntable is set.",
    .options = (const struct option_spec *const[]){&arrays_option, &store_option, &json_option, RIG_OPTIONS, NULL},
    .run = run,
};
