/* Takes, and the clouds that they form. */
#ifndef DB_TAKES_H
#define DB_TAKES_H

#include "core/channel_layout.h"
#include "core/sound.h"
#include "db/packed_sound.h"
#include "db/store.h"

/* Where a cloud was recorded, as far as its labels say. NaN stands for a label that is not known, and so does a
 * distance of 0. */
struct cloud_labels {
    double azimuth_deg, distance_m, elevation_deg;
};

struct label_conflict {
    const char *what; /* "azimuths", "distances" or "elevations"; NULL if there is no conflict */
    double first, second;
};

/* The first label that both have, and in which they differ. */
struct label_conflict cloud_labels_conflict(struct cloud_labels first, struct cloud_labels second);

enum take_kind {
    TAKE_WHOLE,    /* a recording of its own */
    TAKE_SLICE,    /* cut from a longer recording, which origin names */
    TAKE_RENDERED, /* white noise passed through the measured response that origin names */
};

struct take {
    int64_t id, cloud_id; /* given by the store */
    int64_t sweep_id;
    const char *cloud;    /* its name within the sweep; NULL names it after the azimuth, as in "az12.5" */
    double azimuth_deg;   /* NaN unless the cloud is a pivot */
    double distance_m;    /* of its cloud from the microphone; 0 if not known */
    double elevation_deg; /* of its cloud above the plane of the azimuths */
    int pass;             /* from 1; a cloud has one take of each. 0 if the take belongs to no pass */
    const char *origin;   /* the file or device that it came from */
    enum take_kind kind;
    double start_s;               /* of a slice, within its recording */
    struct channel_layout layout; /* to takes_add, {0} means that the sound has all the channels there were */
    struct sound sound;
};

/* The name of a cloud that was given only an azimuth. Returns room. */
enum { TAKES_NAME_BYTES = 32 };
const char *takes_name_for(double azimuth_deg, char room[TAKES_NAME_BYTES]);

/* Whether a sound is within the limits for a take. The caller puts its name before the message. */
bool takes_check_sound(struct sound sound, struct error *err);

/* Stores the take, and its cloud if that is new; sets id and cloud_id. Outside a transaction the take is on the disk
 * when this returns. Refuses a second place for one cloud, a second layout for one sweep, and too many clouds. */
bool takes_add(struct store *store, struct take *take, struct error *err);

/* The same for a sound that has been checked and packed already. Only within a transaction. */
bool takes_add_packed(struct store *store, struct take *take, struct packed_sound packed, struct error *err);

/* Whether the store has a take with this one's sweep, cloud and pass. */
bool takes_has_pass(struct store *store, const struct take *take, bool *has, struct error *err);

/* Sets take->id and take->sweep_id to those of the newest stored take with this checksum, or to 0. Its cloud gets the
 * azimuth or the distance that it lacks; any other difference in their labels is refused. */
bool takes_recognise(struct store *store, int64_t checksum, struct take *take, struct error *err);

enum take_choice {
    TAKES_FOR_TRAINING, /* pivots of several sweeps that share a name and an azimuth come as one cloud */
    TAKES_ALL,
};

/* The take is borrowed, but its samples may be changed. Returning false, with err filled, ends the visit. */
typedef bool take_visitor(void *context, const struct take *take, struct error *err);

/* Visits takes cloud by cloud, in the order of storing, holding one at a time. Fails on a take that does not match
 * its checksum. To have several visits or sweeps_training_set agree, put them inside store_begin_reading. */
bool takes_visit(struct store *store, enum take_choice choice, take_visitor *visit, void *context, struct error *err);

/* Visits the take of a sweep that was stored first, and then, if that is another, the last. */
bool takes_visit_ends(struct store *store, int64_t sweep_id, take_visitor *visit, void *context, struct error *err);

#endif
