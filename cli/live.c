#include "cli/live.h"

#include "cli/console.h"
#include "serve/output/voice.h"

#include <math.h>
#include <string.h>

const struct option_spec lines_per_second_option = {
    "lines-per-second", OPTION_NUMBER, "N", "How often to give an estimate", "10", .lowest = 1, .highest = 50};
const struct option_spec count_option = {"count",     OPTION_INTEGER, "N", "Stop after N lines",
                                         .lowest = 1, .highest = 1e9};
const struct option_spec stdout_option = {"stdout", OPTION_FLAG,
                                          .help = "Print the lines even if they also go to the network"};
const struct option_spec listen_option = {
    "listen", OPTION_LIST, "ADDRESS",
    .help =
        "Give the lines to clients of a TCP [HOST:]PORT, or of a Unix socket: a path with a slash. May be repeated"};
const struct option_spec udp_option = {"udp", OPTION_LIST, "[HOST:]PORT",
                                       .help = "Send each line as a datagram. May be repeated"};
const struct option_spec http_option = {"http", OPTION_TEXT, "[HOST:]PORT",
                                        .help = "Serve the live page, /latest and /health"};
const struct option_spec http_name_option = {
    "http-name", OPTION_TEXT, "NAME", .help = "A host name that the page answers to, besides this machine's own"};
const struct option_spec mqtt_option = {"mqtt", OPTION_TEXT, "HOST[:PORT]",
                                        .help = "Publish the lines to this MQTT broker"};
const struct option_spec mqtt_topic_option = {"mqtt-topic", OPTION_TEXT, "TOPIC",
                                              "Publish on TOPIC/azimuth and TOPIC/status", .preset = "pinna"};
const struct option_spec mqtt_user_option = {"mqtt-user", OPTION_TEXT, "NAME", .help = "The user name for the broker"};
const struct option_spec mqtt_password_file_option = {"mqtt-password-file", OPTION_TEXT, "FILE",
                                                      .help = "A file whose first line is that user's password"};
const struct option_spec mqtt_tls_option = {"mqtt-tls", OPTION_FLAG,
                                            .help = "Use TLS, trusting the system's certificate authorities"};
const struct option_spec mqtt_ca_option = {"mqtt-ca", OPTION_TEXT, "FILE",
                                           .help = "Use TLS, trusting the certificates in FILE"};

const struct option_spec voice_option = {"voice", OPTION_TEXT, "SINK",
                                         .help = "Give the talker's sound, as mono S16_LE at 16 kHz: " VOICE_SINK_FORMS
                                                 " for standard output"};

const struct option_spec live_mic_option = {
    "mic", OPTION_TEXT, "PCM",
    .help = "The microphone, as 'pinna doctor' names it (default: a board that pinna knows, unless the calibration "
            "is another microphone's; otherwise ALSA's default)"};
const struct option_spec replay_option = {
    "replay", OPTION_TEXT, "SOUND",
    .help = "Take a recording, or - for a pipe, in place of the microphone, at its own pace"};

struct source *live_source(const struct call *call, struct live_sources *sources, struct error *err)
{
    const char *path = call_text(call, &replay_option);
    *sources =
        (struct live_sources){.microphone = microphone_named(call_text(call, &live_mic_option), call_channels(call))};
    if (!path)
        return &sources->microphone.source;
    return replay_begin(&sources->replay, path, call_channels(call), err) ? &sources->replay.source : NULL;
}

void live_log(const char *part, const char *message)
{
    console_say("%s: %s", part, message);
}

static bool list_addresses(const struct call *call, const struct option_spec *spec, const char **addresses,
                           struct error *err)
{
    for (size_t i = 0; i < LIMIT_ADDRESSES; i++)
        addresses[i] = call_item(call, spec, i);
    return !call_item(call, spec, LIMIT_ADDRESSES) ||
           error_set(err, "--%s may be given at most %d times", spec->name, LIMIT_ADDRESSES);
}

static bool read_outputs(const struct call *call, struct service_config *config, struct error *err)
{
    struct outputs_config *outputs = &config->outputs;
    *outputs = (struct outputs_config){
        .mqtt = {.broker = call_text(call, &mqtt_option),
                 .topic = call_text(call, &mqtt_topic_option),
                 .user = call_text(call, &mqtt_user_option),
                 .password_path = call_text(call, &mqtt_password_file_option),
                 .tls = call_flag(call, &mqtt_tls_option),
                 .ca_path = call_text(call, &mqtt_ca_option)},
        .page = {.address = call_text(call, &http_option), .name = call_text(call, &http_name_option)},
    };
    if (call_text(call, &stdout_option))
        outputs->stdout_use = call_flag(call, &stdout_option) ? STDOUT_ALWAYS : STDOUT_NEVER;
    config->voice_name = call_text(call, &voice_option);
    if (config->voice_name && strcmp(config->voice_name, "-") == 0) {
        if (outputs->stdout_use == STDOUT_ALWAYS)
            return error_set(err, "the lines and the voice cannot both go to standard output");
        outputs->stdout_use = STDOUT_FOR_VOICE;
    }
    if (!call_engine_settings(call, &config->settings, err) ||
        (config->voice_name && !voice_sink_check(config->voice_name, err)))
        return false;
    outputs->frame = config->settings.frame;
    return list_addresses(call, &listen_option, outputs->listen, err) &&
           list_addresses(call, &udp_option, outputs->udp, err) && outputs_check(outputs, err);
}

bool live_check(const struct call *call, bool wanted, struct error *err)
{
    static const struct option_spec *const options[] = {LIVE_OPTIONS};
    const struct option_spec *misplaced = wanted ? NULL : call_first_typed(call, options, COUNT_OF(options));
    if (misplaced)
        return error_set(err, "--%s needs --live", misplaced->name);
    return !wanted || read_outputs(call, &(struct service_config){0}, err);
}

enum status live_run(const struct call *call, struct service_config config)
{
    config.lines_per_s = call_number(call, &lines_per_second_option);
    config.line_count = (uint64_t)fmax(call_number(call, &count_option), 0);
    config.log = live_log;
    struct error err;
    if (!read_outputs(call, &config, &err))
        return console_wrong_call(&err);
    return service_run(&config, &err) ? STATUS_OK : console_fail(&err);
}
