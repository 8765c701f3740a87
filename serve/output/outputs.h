/* All the outputs that the settings and the service manager ask for, as one. */
#ifndef SERVE_OUTPUT_OUTPUTS_H
#define SERVE_OUTPUT_OUTPUTS_H

#include "core/limits.h"
#include "serve/output/mqtt.h"
#include "serve/page/page.h"

/* Alone: there is no other output but the page. */
enum stdout_use { STDOUT_IF_ALONE, STDOUT_ALWAYS, STDOUT_NEVER, STDOUT_FOR_VOICE };

/* Its texts are borrowed for as long as the outputs are open. NULL is for an output that is not wanted. */
struct outputs_config {
    struct frame frame;
    enum stdout_use stdout_use;
    const char *listen[LIMIT_ADDRESSES], *udp[LIMIT_ADDRESSES];
    struct mqtt_config mqtt;
    struct page_config page;
};

/* Start from {0}. */
struct outputs {
    struct frame frame;
    struct output *first;
};

/* Whether the addresses are well written. Opens nothing. */
bool outputs_check(const struct outputs_config *config, struct error *err);

/* Call outputs_close even if this fails. */
bool outputs_open(struct outputs *outputs, const struct outputs_config *config, sd_event *loop, struct health *health,
                  struct error *err);

/* Returns 0, or, once no output is left, the errno that ended one of them. */
int outputs_publish(struct outputs *outputs, const struct reading *reading);

void outputs_close(struct outputs *outputs);

#endif
