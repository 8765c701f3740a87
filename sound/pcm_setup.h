/* Finding and opening an ALSA device, agreeing with it on a format, and setting its mixer. For sound/ only. */
#ifndef SOUND_PCM_SETUP_H
#define SOUND_PCM_SETUP_H

#include "sound/pcm.h"

#include <alsa/asoundlib.h>

/* The device is non-blocking and prepared. On failure *handle may still be set, and is the caller's to close. */
bool pcm_setup(const struct pcm_config *config, snd_pcm_t **handle, struct pcm_info *info, struct error *err);

#endif
