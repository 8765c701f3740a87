/* What the audio thread hands over at each beat, and the line of JSON that is made of it. */
#ifndef SERVE_READING_H
#define SERVE_READING_H

#include "core/error.h"
#include "locate/engine.h"

#include <time.h>

enum { LINE_ROOM_BYTES = 1800 }; /* a line with four sources, a talker and a message takes under 1700 */

struct reading {
    uint64_t seq;         /* from 1 */
    struct timespec time; /* when the newest sample was captured */
    struct estimate estimate;
    double lowest_label_deg;                          /* of the 360 degrees in which the model answers */
    bool other_mic;                                   /* than the model was calibrated with */
    uint8_t likelihood_percent[ENGINE_PROFILE_STEPS]; /* of the likeliest; a step per degree of the robot's frame */
    size_t restarts;                                  /* of capture, since the microphone was opened */
    const struct array_preset *board;                 /* if the model is that of a board that was recognised */
    float gain_db[ARRAY_MOST_CHANNELS];               /* as engine_gains gives them */
};

struct line {
    enum estimate_status status;
    size_t bytes; /* with the final newline */
    char text[LINE_ROOM_BYTES];
};

/* False if out of memory. */
bool reading_to_line(const struct reading *reading, struct frame frame, struct line *line);

#endif
