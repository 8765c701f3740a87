/* The seam between the cues that need only one microphone and the engine.
 *
 * A cue takes samples, and gives the place that best explains them, with its odds. Choosing sources, tracking and the
 * JSON are in locate/. Use a cue from one thread at a time; only create allocates. */
#ifndef CORE_CUE_H
#define CORE_CUE_H

#include "core/model/model.h"

enum { CUE_RATE_HZ = 16000, CUE_STEP_FRAMES = 512, CUE_MOST_SOURCES = 4 };

enum belief {
    BELIEF_NOTHING,  /* a stranger could have given this evidence */
    BELIEF_UNPLACED, /* there is a source, but outside the calibration or too vaguely placed to be of use */
    BELIEF_SOURCE,
};

/* A place that explains a sound. A number that the cue cannot give is NaN. */
struct peak {
    struct cue *cue;
    enum belief belief;
    bool steady;     /* it is in the floor that is always there, such as a fan's, and not in what rises above that */
    double log_odds; /* in nats, on the scale of struct fix */
    double support;  /* in nats, for a source that was known to be here beforehand */

    double azimuth_deg;                  /* in the labels' frame, in any turn */
    double noise_deg;                    /* the deviation from one sound to the next, which more sound would lessen */
    double bias_deg;                     /* the deviation that it would not, such as the calibration's own */
    double rival_deg, rival_probability; /* 0 unless another azimuth explains the sound nearly as well */
    float place_m[3], distance_m;        /* from the microphone */

    double fit;     /* about 1 for sound that matches as well as the calibration's own, and 0 for a stranger */
    double stretch; /* the speed of sound over the calibration's, less 1 */
    double share;   /* of the sound's power that this source accounts for; 1 if the cue cannot tell */
    double age_s;   /* how long ago the sound that gave this evidence was heard, on average */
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

    /* NULL to look everywhere. Otherwise only about this peak, which is an older one of the cue's own or, for a cue
     * that is not costly, may have nothing but an azimuth and its noise. */
    const struct peak *near;

    bool thorough; /* a costly search is worth while, such as one through all temperatures */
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
    bool (*check)(struct part part, struct error *err);
    /* The pool owns the cue. Returns NULL and fills err on failure. */
    struct cue *(*create)(struct pool *pool, const struct cue_config *config, struct error *err);

    /* Forgets all sound. What follows holds nothing above bandwidth_hz. This comes before the first feed. */
    void (*restart)(struct cue *cue, double bandwidth_hz);
    /* Samples at CUE_RATE_HZ, in blocks of any size. */
    void (*feed)(struct cue *cue, const float *samples, size_t frames);
    /* Blank if there is no sound, or nothing is left to explain. Unless the cue is live, this ends the sound. */
    struct peak (*weigh)(struct cue *cue, const struct question *question);
    /* Whether the span shows that the other cue's peak is not where the sound came from. */
    bool (*contradicts)(struct cue *cue, double span_s, const struct peak *peak);
};

extern const struct cue_kind ripple_cue, echo_cue;

/* In the order in which they are asked, ended by NULL. */
extern const struct cue_kind *const CUES[];

/* Has each cue check its part, and the array too. */
bool cues_check(const struct model *model, struct error *err);

/* The band that a recording at this rate has, once it is resampled to CUE_RATE_HZ. */
double cue_bandwidth_hz(double source_rate_hz);

#endif
