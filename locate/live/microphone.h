/* An ALSA microphone as the service's source. */
#ifndef LOCATE_LIVE_MICROPHONE_H
#define LOCATE_LIVE_MICROPHONE_H

#include "locate/live/source.h"

struct microphone {
    struct source source;
    struct pcm_config config;
    struct pcm *pcm;
};

/* Opens nothing yet. Borrows the name. */
struct microphone microphone_named(const char *name, int channel);

#endif
