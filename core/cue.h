/* The seam between the cues that need only one microphone and the engine.
 *
 * A cue takes samples and gives log odds, against "no source", over places. It decides nothing: choosing sources,
 * refusing, tracking and the JSON are in locate/. Use a cue from one thread at a time; only create allocates. */
#ifndef CORE_CUE_H
#define CORE_CUE_H

#include "core/model/calibration.h"

enum {
    CUE_RATE_HZ = 16000,
    CUE_STEP_FRAMES = 512,
    CUE_MOST_PEAKS = 4,
    CUE_MOST_SOURCES = 4,
};

/* On the scale of true log odds: what an answer needs, and the ln 100 at which a rival has one chance in a hundred. */
#define CUE_LEAST_LOG_ODDS 1.0
#define CUE_RIVAL_NATS 4.605

/* The part of a sound in which a source was heard. */
enum component {
    COMPONENT_WHOLE,
    COMPONENT_STEADY,   /* the floor that is always there, such as a fan's */
    COMPONENT_CHANGING, /* what rises above that floor, such as speech or typing */
};

/* A place that explains a sound. A number that the cue cannot give is NaN. */
struct peak {
    double azimuth_deg; /* in the labels' frame, in any turn */
    double noise_deg;   /* the deviation from one sound to the next, which more sound would average away */
    double bias_deg;    /* the deviation that it would not, such as the calibration's own */
    double distance_m, height_m;

    double log_odds;       /* in nats, for a source here against none */
    double least_log_odds; /* that a stranger rarely reaches anywhere, as cross-validation found */
    double most_sigma_deg; /* past which an answer from here is of no use */

    double fit;     /* about 1 for sound that matches as well as the calibration's own, and 0 for a stranger */
    double stretch; /* the speed of sound over the calibration's, less 1 */
    double share;   /* of the sound's power that this source accounts for */
    double age_s;   /* how long ago the sound that gave this evidence was heard, on average */
    enum component component;
    bool calibrated;                    /* false where the cue knows the sound to be from outside what it has learnt */
    float coordinates[MAP_COORDINATES]; /* the sound's extension into the calibration's map */
};

/* A peak of which nothing is known. */
struct peak peak_blank(void);

double peak_sigma_deg(const struct peak *peak);

struct question {
    double span_s; /* about the newest so many seconds, or as many as the cue remembers; INFINITY for all of them */

    /* Sources that this cue has found in the same span. The question is about one more, which must explain what they
     * leave unexplained. Questions about one span come in a row, with no sound fed between them. */
    const struct peak *known;
    size_t known_count;

    /* NULL to look everywhere. Otherwise only within about reach_deg of this peak, which may be old or another cue's.
     */
    const struct peak *near;
    double reach_deg;

    bool thorough; /* a costly search is worth while, such as one through all temperatures */
};

/* The alternatives for one source. It is zeroed before each question. */
struct evidence {
    struct peak peaks[CUE_MOST_PEAKS]; /* the best first, then its rivals */
    size_t count;                      /* 0 if there is no sound, or nothing is left to explain */
    double rival_nats;                 /* a rival that is this far behind the best has one chance in a hundred */
};

struct cue_config {
    const struct calibration *calibration; /* borrowed, like the part */
    struct part part;                      /* what the cue's trainer made */
    bool live; /* spans are finite. If not, all are INFINITY, and the sound may be of any length */
};

/* A cue's own state begins with this. */
struct cue {
    const struct cue_kind *kind;
};

struct cue_kind {
    const char *name;
    bool costly;     /* it is asked only about sound that the others leave unexplained, and not beside an array */
    double brief_s;  /* the span in which to look for a source that may be moving */
    double memory_s; /* the longest span that a live cue remembers */

    /* Refuses a part that could not safely be used. */
    bool (*check)(const struct calibration *calibration, struct part part, struct error *err);
    struct cue *(*create)(const struct cue_config *config, struct error *err);
    void (*destroy)(struct cue *cue);

    /* Forgets all sound. What follows holds nothing above bandwidth_hz. This comes before the first feed. */
    void (*restart)(struct cue *cue, double bandwidth_hz);
    /* Samples at CUE_RATE_HZ, in blocks of any size. */
    void (*feed)(struct cue *cue, const float *samples, size_t frames);
    /* Optional. The sound has ended, and what is left of it should count. Never called on a live cue. */
    void (*finish)(struct cue *cue);
    void (*weigh)(struct cue *cue, const struct question *question, struct evidence *evidence);

    /* Optional. Whether the span shows that another cue's peak is not where the sound came from. */
    bool (*contradicts)(struct cue *cue, double span_s, const struct peak *peak);
};

extern const struct cue_kind ripple_cue, echo_cue;

/* The band that a recording at this rate has, once it is resampled to CUE_RATE_HZ. */
double cue_bandwidth_hz(double source_rate_hz);

#endif
