/* An ALSA microphone as the service's source. */
#ifndef SERVE_MICROPHONE_H
#define SERVE_MICROPHONE_H

#include "serve/source.h"

struct microphone {
    struct source source;
    struct pcm_config config;
    struct pcm *pcm;
};

/* Opens nothing yet. Borrows the name. */
struct microphone microphone_named(const char *name, int channel);

#endif
