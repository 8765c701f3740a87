/* What the suppressor can do with sound that is there in full: hear it beforehand, learn from it, and sort its events.
 */
#ifndef CORE_SUPPRESS_RECORDING_H
#define CORE_SUPPRESS_RECORDING_H

#include "core/matrix.h"
#include "core/sound.h"
#include "core/suppress/stream.h"

struct event_list {
    struct event *events; /* in order of time */
    size_t count;
};

/* Cleans a sound in blocks, so that time grows with its length and memory does not, and takes the suppressor's delay
 * out. Each block is heard first by a scout, so that the stream knows what follows each row. */
struct cleaner {
    struct framing framing;
    size_t channels, block_hops;
    struct stream *stream, *scout;   /* a causal cleaner has no scout, and its block is one hop */
    float (*memories)[SUMMARY_SIZE]; /* the scout's */
    struct matrix original;          /* interleaved hops: as many as the delay, and then the block */
    struct matrix cleaned;           /* as late as the delay, and so aligned with those */
    size_t frames_read, frames_given, hops_done;
    bool ended; /* the input has */
    struct pool pool;
};

/* Close the cleaner even if this fails. */
bool cleaner_open(struct cleaner *cleaner, const struct stream_config *config, bool causal, struct error *err);
void cleaner_close(struct cleaner *cleaner);

/* Where the next block goes. Its frames are as many as there is room for: none once the input has ended. */
struct sound cleaner_next_block(struct cleaner *cleaner);

/* Borrowed until the next block. */
struct cleaned_block {
    const float *original, *cleaned;
    size_t frames;
};

/* Cleans the frames that were put there; fewer than there was room for end the input. after_hop may be NULL. */
struct cleaned_block cleaner_clean(struct cleaner *cleaner, size_t frames, void (*after_hop)(void *), void *context);
bool cleaner_is_done(const struct cleaner *cleaner);

/* From one channel, at the rate of what is to be cleaned. Speech in it is left out, with the transients that it
 * touches. Fails if too few remain. */
struct examples *examples_learn(struct sound sound, struct error *err);
void examples_destroy(struct examples *examples);

/* Gives each event its coordinates in their diffusion map, and its kind, counted from 0. There are
 * several kinds if a walk on their graph takes much longer to leave one than to mix within it (the NL paper, V-B). */
bool events_cluster(struct event_list list, struct error *err);

#endif
