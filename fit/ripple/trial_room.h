/* A simulated room with its sweep, the ripple cue's model of it, and sounds to ask about. Any failure ends the program.
 */
#ifndef FIT_RIPPLE_TRIAL_ROOM_H
#define FIT_RIPPLE_TRIAL_ROOM_H

#include "core/ripple/search.h"
#include "core/sound.h"
#include "sim/simulated_sweep.h"

enum { TRIAL_ROOM_MOST_SOUNDS = 1000 };

struct trial_sound {
    double azimuth_deg;
    size_t batch; /* counts the calls that added sounds to the room */
    struct spectrum spectrum;
    struct observation observation;
    struct match match, rival;
};

struct trial_room {
    struct simulated_rig_config config;
    struct simulated_plan plan;
    struct store *store;
    struct model *model;
    struct ripple_model ripple;
    struct trial_sound *sounds;
    size_t count, batches;
};

/* Records the sweep into a new store in a scratch folder. */
struct trial_room *trial_room_create(const char *folder, struct simulated_rig_config config,
                                     struct simulated_plan plan);

/* Adds sounds from random azimuths within the sweep, on a rig that may differ from the room's own. They are a second
 * of white noise and two of the speech in turn. A fan in a corner is fan_gain times as loud as they are. */
void trial_room_add_sounds(struct trial_room *room, struct simulated_rig_config config, struct sound speech,
                           float fan_gain, size_t count);

/* Trains, and finds each sound's match and its rival. */
void trial_room_solve(struct trial_room *room);

#endif
