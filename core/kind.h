/* What kind of source a sound comes from, by a small recurrent network that fit/kind/ has fitted. It takes one source's
 * separated share of a room, into which others may leak, or a plain microphone. Nothing allocates. */
#ifndef CORE_KIND_H
#define CORE_KIND_H

#include <stddef.h>

/* Transients are typing, knocks, clatter, claps, steps and ticks. All else that is not speech counts as steady: fans,
 * hum, bursts of noise, motors, beeps and music, and also silence. */
enum source_kind { KIND_SPEECH, KIND_TRANSIENT, KIND_STEADY };

enum {
    SOURCE_KINDS = 3,
    KIND_BINS = 257,       /* of a Hann window of 512 samples at 16 kHz */
    KIND_HOP_FRAMES = 256, /* 16 ms */
    KIND_FEATURES = 128,
    KIND_UNITS = 96,
    KIND_LEVEL_HOPS = 160, /* over which the level is taken */
    KIND_FINE_HOPS = 8,
    KIND_FINE_BINS = 128,
};

/* Start from {0}, at most half a second before the source's first sound or in the middle of it. */
struct kind_classifier {
    size_t hops;
    float amplitudes[KIND_LEVEL_HOPS];          /* a ring */
    float fine[KIND_FINE_HOPS][KIND_FINE_BINS]; /* a ring of log spectra less their envelopes */
    float cell[KIND_UNITS], hidden[KIND_UNITS];
};

/* Takes the next hop's power spectrum, on any scale, and gives the probability of each enum source_kind: that of the
 * strongest source that is sounding, or has sounded in the last second or two. A power that is not finite counts as 0.
 * Speech is mostly plain 250 ms after it begins. */
void kind_classify(struct kind_classifier *classifier, const float power[KIND_BINS], float probability[SOURCE_KINDS]);

/* The two halves of kind_classify, for fitting and testing. After a change to the first, run make constants-kind. */
void kind_describe(struct kind_classifier *classifier, const float power[KIND_BINS], float features[KIND_FEATURES]);
void kind_decide(struct kind_classifier *classifier, const float features[KIND_FEATURES],
                 float probability[SOURCE_KINDS]);

/* "speech", "transient" or "steady". */
const char *source_kind_name(enum source_kind kind);

#endif
