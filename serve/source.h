/* Where the service's sound comes from. Each kind of source begins with this table, and follows sound/pcm.h. */
#ifndef SERVE_SOURCE_H
#define SERVE_SOURCE_H

#include "sound/pcm.h"

struct source {
    /* What it is, until it is closed. NULL if it cannot be had just now. */
    const struct pcm_info *(*open)(struct source *source, struct error *err);
    /* Waits for the frames, and tells when the last was captured. Does not allocate. */
    enum pcm_result (*read)(struct source *source, float *samples, size_t frames, struct timespec *time,
                            struct error *err);
    void (*close)(struct source *source);
};

#endif
