/* Running the live service, for serve and for demo --live. */
#ifndef CLI_LIVE_H
#define CLI_LIVE_H

#include "cli/shared_options.h"
#include "serve/source.h"

extern const struct option_spec lines_per_second_option, count_option, stdout_option, listen_option, udp_option,
    http_option, http_name_option, mqtt_option, mqtt_topic_option, mqtt_user_option, mqtt_password_file_option,
    mqtt_tls_option, mqtt_ca_option;

/* For the option list of a command that calls live_run. */
#define LIVE_OPTIONS                                                                                                   \
    ENGINE_OPTIONS, &lines_per_second_option, &count_option, &stdout_option, &listen_option, &udp_option,              \
        &http_option, &http_name_option, &mqtt_option, &mqtt_topic_option, &mqtt_user_option,                          \
        &mqtt_password_file_option, &mqtt_tls_option, &mqtt_ca_option

/* For a command that has other work to do first. Fails on a mistake in those options, or, unless the service is
 * wanted, on any of them on the command line. */
bool live_check(const struct call *call, bool wanted, struct error *err);

/* Returns when the service has ended. */
enum status live_run(const struct call *call, const char *store_path, struct source *source);

#endif
