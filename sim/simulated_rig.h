/* The review's rig in a simulated room: a loudspeaker on an arm that turns about the microphone, and further sources
 * anywhere. Azimuths grow counter-clockwise from the room's x axis. What is heard comes as interleaved frames, with a
 * channel for each capsule of room.body. Use an object from one thread at a time; only create allocates. */
#ifndef SIM_SIMULATED_RIG_H
#define SIM_SIMULATED_RIG_H

#include "core/memory.h"
#include "core/random.h"
#include "sim/room.h"

#include <complex.h>

/* The standard deviation of the white noise that the rig plays. It is heard about as loud, 30 dB over the floor. */
#define SIMULATED_RIG_LEVEL 0.02F

enum { SIMULATED_RIG_SOURCES = 5 }; /* source 0 is the loudspeaker */

/* A place in the room, as seen from the axis at the microphone's height. */
struct spot {
    double azimuth_deg, distance_m, height_m;
};

struct simulated_rig_config {
    struct room_config room;                  /* the arm turns about room.mic_m */
    double radius_m, height_m;                /* of the loudspeaker, from there */
    double mic_offset_m[3];                   /* a microphone that has been nudged off the axis */
    double angle_error_deg, position_error_m; /* standard deviations of a move; the second along each axis */
    double noise_dbfs;                        /* the microphone's white noise; -INFINITY for none */
    uint64_t noise_seed;                      /* of all noise and positioning errors */
};

struct simulated_rig {
    struct simulated_rig_config config;
    struct random random;
    struct room *room;
    struct stft *transform;
    size_t taps, frames, bins; /* of a response, and of a transform */
    size_t channels;
    struct spot spots[SIMULATED_RIG_SOURCES];
    float *responses;         /* from the source that moved last: by capsule, each padded with zeros to a transform */
    float complex *transfers; /* by source, then by capsule */
    float complex *played, *spectrum;
    float *block;
    float *ringing; /* by capsule: what it has yet to hear of the sound played so far */
    struct pool pool;
};

/* The room that the seed draws, a level arm of 2 m, errors of 0.1 degrees and 2 mm, and noise at -64 dBFS. */
struct simulated_rig_config simulated_rig_defaults(uint64_t seed, double rate_hz);

/* The loudspeaker starts at exactly 0 degrees, and its arm must fit the room. Returns NULL and fills err on failure. */
struct simulated_rig *simulated_rig_create(const struct simulated_rig_config *config, struct error *err);

/* Turns the arm, with fresh positioning errors. */
void simulated_rig_move(struct simulated_rig *rig, double azimuth_deg);

/* Puts the loudspeaker exactly there. */
void simulated_rig_place(struct simulated_rig *rig, double azimuth_deg);

/* Puts any source there, or as far that way as the walls allow. Leaving it where it is costs nothing. */
void simulated_rig_put(struct simulated_rig *rig, size_t source, struct spot spot);

/* Several sources at once, in steps of at most 0.1 s: for each source fill the block and play it, and then listen.
 * There is no latency. A source may move between steps: what it played before rings on from where it was. heard is
 * NULL if nobody listens. A short step costs as much as a long one. */
void simulated_rig_play(struct simulated_rig *rig, size_t source, size_t frames);
void simulated_rig_listen(struct simulated_rig *rig, float *heard, size_t frames);

/* The same for the loudspeaker alone, and any number of frames. played is NULL for white noise. */
void simulated_rig_stream(struct simulated_rig *rig, const float *played, float *heard, size_t frames);

/* A recording that starts once the room is filled with the sound, and holds nothing of earlier ones.
 * played has the rig's taps + frames samples, or is NULL for white noise. */
void simulated_rig_record(struct simulated_rig *rig, const float *played, float *heard, size_t frames);

void simulated_rig_destroy(struct simulated_rig *rig);

#endif
