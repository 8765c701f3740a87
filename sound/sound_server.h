/* What PulseAudio or PipeWire records for this process. ALSA's plugins do not say, so pactl is asked. For sound/ only.
 */
#ifndef SOUND_SOUND_SERVER_H
#define SOUND_SOUND_SERVER_H

#include "core/error.h"

struct server_source {
    int index; /* the server's number for it; -1 if pactl cannot tell */
    char description[80];
    char card[80], components[128]; /* as ALSA has them, if it is a card's */
    int channels;
    bool is_remixed; /* for this recording: servers match channels by their names, such as front-left */
    bool is_monitor; /* of an output: what a server records when it has no microphone */
};

/* The source of this process's one recording, which has been prepared; and whether that has left the source of this
 * index for another. Both allocate, and may take seconds. */
struct server_source sound_server_source(void);
bool sound_server_has_left(int index);

/* A thread that asks the latter every few seconds. Its last answer is had without waiting or allocating. */
struct server_watch *server_watch_start(int index, struct error *err);
bool server_watch_has_left(const struct server_watch *watch);
void server_watch_stop(struct server_watch *watch);

#endif
