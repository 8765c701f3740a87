/* What PulseAudio or PipeWire records for this process. ALSA's plugins do not say, so pactl is asked. For sound/ only.
 */
#ifndef SOUND_SOUND_SERVER_H
#define SOUND_SOUND_SERVER_H

#include <alsa/asoundlib.h>
#include <stdbool.h>

struct server_source {
    int index; /* the server's number for it; -1 if pactl cannot tell */
    char description[80];
    int channels;
    bool is_monitor; /* of an output: what a server records when it has no microphone */
};

/* "PulseAudio" or "PipeWire" if the device leads there, and otherwise NULL. */
const char *sound_server_behind(snd_pcm_t *handle);

/* The source of this process's one recording, which has been prepared. Each takes some milliseconds, and allocates. */
struct server_source sound_server_source(void);
int sound_server_source_index(void);

#endif
