/* Lines to an MQTT broker, on TOPIC/azimuth. TOPIC/status is retained: online, no_mic, no_model or offline. */
#ifndef SERVE_OUTPUT_MQTT_H
#define SERVE_OUTPUT_MQTT_H

#include "serve/output/output.h"

struct mqtt_config {
    const char *broker; /* as for address_parse; the port may be left out */
    const char *topic;
    const char *user, *password_path; /* NULL for none */
    bool tls;
    const char *ca_path; /* implies tls; NULL for the system's authorities */
};

/* A broker that is down or refuses is no failure: it is tried again, and the lines of the meantime are dropped. */
struct output *mqtt_open(const struct mqtt_config *config, struct health *health, struct error *err);

#endif
