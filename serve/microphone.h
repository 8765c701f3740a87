/* An ALSA microphone as the service's source. */
#ifndef SERVE_MICROPHONE_H
#define SERVE_MICROPHONE_H

#include "serve/source.h"

struct microphone {
    struct source source;
    struct pcm_config config;
    struct pcm *pcm;
};

/* Opens nothing yet. Borrows the name. channels is a mask, or 0 for all. */
struct microphone microphone_named(const char *name, uint64_t channels);

#endif
