/* The sound cards' devices, and what each offers. */
#ifndef SOUND_DEVICES_H
#define SOUND_DEVICES_H

#include "sound/pcm.h"

struct device {
    const char *name; /* by the card's name, which a reboot does not change as it may its number */
    const char *description;
    enum pcm_direction direction;
    const char *offer; /* such as "S16_LE S24_3LE, 48000 Hz, 2 channels", or why that is not known */
};

/* Visits each device once per direction that it has. Changes nothing. The device is borrowed. */
void devices_visit(void (*visit)(void *context, const struct device *device), void *context);

#endif
