/* Running the live service, for serve and for demo --live. */
#ifndef CLI_LIVE_H
#define CLI_LIVE_H

#include "cli/shared_options.h"
#include "serve/service.h"

extern const struct option_spec lines_per_second_option, count_option, stdout_option, listen_option, udp_option,
    http_option, http_name_option, mqtt_option, mqtt_topic_option, mqtt_user_option, mqtt_password_file_option,
    mqtt_tls_option, mqtt_ca_option, voice_option;

/* For the option list of a command that calls live_run. */
#define LIVE_OPTIONS                                                                                                   \
    ENGINE_OPTIONS, &lines_per_second_option, &count_option, &stdout_option, &listen_option, &udp_option,              \
        &http_option, &http_name_option, &mqtt_option, &mqtt_topic_option, &mqtt_user_option,                          \
        &mqtt_password_file_option, &mqtt_tls_option, &mqtt_ca_option, &voice_option

/* For a command that takes its sound from a microphone or a recording. */
extern const struct option_spec live_mic_option, replay_option;

struct live_sources {
    struct microphone microphone;
    struct replay replay;
};

/* The one that the call names, or NULL on failure. End the replay in any case. */
struct source *live_source(const struct call *call, struct live_sources *sources, struct error *err);

/* For a command that has other work to do first. Fails on a mistake in those options, or, unless the service is
 * wanted, on any of them on the command line. */
bool live_check(const struct call *call, bool wanted, struct error *err);

/* Returns when the service has ended. The config says where the sound, the model and the yaw come from; the options
 * above give the rest. */
enum status live_run(const struct call *call, struct service_config config);

/* For a service's log. */
void live_log(const char *part, const char *message);

#endif
