/* What the reader knows of a file besides its samples. */
#ifndef SOUND_ORIGIN_H
#define SOUND_ORIGIN_H

#include <sys/stat.h>

struct sound_origin {
    struct stat status;
};

#endif
