/* The live locator. The calling thread runs the event loop, which makes lines of the audio thread's readings and
 * hands them to the outputs:
 *
 *     source, yaw_port -> hearing -> readings -> outputs
 *                          ^   \-> voice           ^
 *                     model_watch         health, from every thread
 */
#ifndef SERVE_SERVICE_H
#define SERVE_SERVICE_H

#include "serve/hearing.h"
#include "serve/output/outputs.h"

struct service_config {
    const char *store_path, *array_name, *yaw_address, *voice_name; /* each may be NULL */
    struct engine_settings settings;
    enum half_turn half_turn;
    struct source *source;
    double lines_per_s;
    uint64_t line_count; /* after which to stop; 0 for no end */
    struct outputs_config outputs;
    /* If not NULL, this gets the readings in place of the outputs, until it returns false. */
    bool (*read)(void *context, const struct reading *reading);
    void *context;
    void (*log)(const char *part, const char *message); /* for each change of state */
};

/* Runs until SIGINT or SIGTERM, the last line, or the end of a recording or of its only output. It takes over those two
 * signals and SIGPIPE, and keeps OpenBLAS to one thread, for the rest of the process. */
bool service_run(const struct service_config *config, struct error *err);

#endif
