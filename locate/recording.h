/* Gives a locator all of a recording, in constant memory. */
#ifndef LOCATE_RECORDING_H
#define LOCATE_RECORDING_H

#include "core/sound.h"
#include "locate/locator.h"

/* What is done with the results. Either function may be NULL. By returning false, with err filled, it ends the sound.
 */
struct result_reader {
    bool (*take_line)(void *context, const pinna_line *line, struct error *err);
    bool (*take_voice)(void *context, const pinna_voice *voice, struct error *err);
    void *context;
};

/* "-" is standard input. A whole sound's line is then the one that was read last. */
bool recording_run(pinna_locator *locator, const char *path, struct result_reader results, struct error *err);

/* The same for a sound in memory. Messages call it by the name. */
bool recording_run_sound(pinna_locator *locator, const char *name, struct sound sound, struct result_reader results,
                         struct error *err);

#endif
